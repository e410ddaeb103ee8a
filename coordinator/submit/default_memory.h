/* How much memory a job with GPUs asks for when the user does not say. Many sites' default is a
 * share for each CPU, and the two CPUs of a GPU's task bring too little to load a model. */
#ifndef BATCHSWEEP_SUBMIT_DEFAULT_MEMORY_H
#define BATCHSWEEP_SUBMIT_DEFAULT_MEMORY_H

#include "coordinator/submit/sbatch_options.h"

/* Inserts a --mem option after the first word of the sbatch command, unless none is needed or Slurm
 * would refuse it. A dry run asks Slurm nothing, and gets the first choice. */
void default_memory_add(const struct strings *options, struct gpu_request gpus, bool dry_run,
                        struct strings *command);

#endif
