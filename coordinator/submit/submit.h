/* `batchsweep submit`: submits a job of slurm/batchsweep.sbatch, or one for each kind of hardware.
 */
#ifndef BATCHSWEEP_SUBMIT_SUBMIT_H
#define BATCHSWEEP_SUBMIT_SUBMIT_H

#include "common/util/text.h"

enum {
    SUBMIT_TIMEOUT_S = 120 /* for Slurm's answer to a question */
};

/* The caller owns every pointer. */
struct submit_job {
    const char *output;
    const char *gpus_per_node; /* [TYPE:]N, with 0 for CPU workers; NULL if it was not given */
    int nodes;                 /* 0 if it was not given */
    int tasks_per_node, cpus_per_task;
    struct strings on;              /* sbatch's options for each kind of hardware, if any */
    int array, array_limit;         /* the parts of each, and how many may run at once; or 0 */
    const char *launcher;           /* NULL for the script's default */
    int max_restarts, max_requeues; /* -1 for the script's default */
    const struct strings *sbatch_options, *inputs;
    struct strings run_flags; /* all but --output */
    bool fresh, dry_run;
};

/* N of each job's `run --shard I/N`; 0 if one job has the whole sweep. */
static inline int submit_parts(const struct submit_job *job) {
    return job->array ? job->array : job->on.count > 0;
}

/* Prints each job's id, or in a dry run its command. Refuses an output that is in use. Returns the
 * exit status, which is the worst job's if sbatch was told to wait. */
enum status submit_job(const struct submit_job *job, struct error *error);

#endif
