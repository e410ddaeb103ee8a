/* `batchsweep submit`: builds the sbatch command for slurm/batchsweep.sbatch, and runs it. */
#ifndef BATCHSWEEP_SUBMIT_SUBMIT_H
#define BATCHSWEEP_SUBMIT_SUBMIT_H

#include "common/util/text.h"

/* The caller owns every pointer. */
struct submit_job {
    const char *output;
    const char *gpus_per_node; /* [TYPE:]N, or NULL for CPU workers */
    int nodes, tasks_per_node, cpus_per_task;
    const char *launcher;           /* NULL for the script's default */
    int max_restarts, max_requeues; /* -1 for the script's default */
    const struct strings *sbatch_options, *inputs;
    struct strings run_flags; /* all but --output */
    bool dry_run;
};

/* Prints the job's id, or in a dry run the command. Refuses an output that is in use. Returns the
 * exit status, which is the job's own if sbatch was told to wait for it. */
enum status submit_job(const struct submit_job *job, struct error *error);

#endif
