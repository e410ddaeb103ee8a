/* FILE.d/job lists the jobs of the last `submit` for a result file. */
#ifndef BATCHSWEEP_STORE_SUBMISSION_H
#define BATCHSWEEP_STORE_SUBMISSION_H

#include <stdint.h>

#include "common/util/error.h"
#include "common/util/memory.h"

struct submitted_job {
    char *name; /* JOB or JOB;CLUSTER, as sbatch printed it */
    char *on;   /* its --on; may be empty */
};

/* Start from {0}. It owns its texts. */
struct submission {
    VEC(struct submitted_job) jobs;
    int64_t parts; /* of each job; 0 if the one job has the whole sweep */
    double time;
    double fresh_since; /* as in struct run */
};

void submission_add(struct submission *submission, const char *name, const char *on);
bool submission_write(const char *output, const struct submission *submission, struct error *error);

/* It has no jobs if there is no such file. */
struct submission submission_read(const char *output);

void submission_free(struct submission *submission);

#endif
