/* Asks Slurm about a job. */
#ifndef BATCHSWEEP_SLURM_JOB_H
#define BATCHSWEEP_SLURM_JOB_H

#include "common/util/text.h"

enum slurm_phase {
    SLURM_ENDED, /* or Slurm does not know the job */
    SLURM_QUEUED,
    SLURM_SUSPENDED,
    SLURM_RUNNING
};

struct slurm_job {
    char id[32]; /* empty if there is no job */
    enum slurm_phase phase;
    char state[32], reason[128]; /* Slurm's words, such as PENDING and Priority; may be empty */
};

/* `name` is JOB or JOB;CLUSTER, as sbatch prints it. An array or a heterogeneous job gets the state
 * of its most active part. */
bool slurm_job_find(const char *name, struct slurm_job *job, struct error *error);

/* The same for each of an array's first `count` tasks. A job that is no array is task 0. */
bool slurm_job_find_tasks(const char *name, struct slurm_job *tasks, size_t count,
                          struct error *error);

/* Reads squeue's lines of the form "[TASK]=STATE REASON", and overwrites them. */
void slurm_job_parse(char *reply, struct slurm_job *tasks, size_t count);

/* The most active of the jobs that were last submitted for the result file. */
bool slurm_job_find_recorded(const char *output, struct slurm_job *job, struct error *error);

/* Of the job that this process runs in; INFINITY if it has no limit. */
bool slurm_job_seconds_left(double *seconds, struct error *error);

#endif
