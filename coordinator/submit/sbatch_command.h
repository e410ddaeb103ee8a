/* Builds the sbatch command for one job of slurm/batchsweep.sbatch. */
#ifndef BATCHSWEEP_SUBMIT_SBATCH_COMMAND_H
#define BATCHSWEEP_SUBMIT_SBATCH_COMMAND_H

#include "coordinator/submit/submit.h"

/* `on` is the text of the job's --on, or empty. Free the words even if it fails. */
bool sbatch_command_build(const struct submit_job *job, const char *on, struct strings *words,
                          struct error *error);

/* Whether Slurm would take the command, with this option before its own. Submits nothing. */
bool sbatch_command_try(const struct strings *words, const char *option, struct error *error);

#endif
