/* What is happening to a sweep now, which its stored results cannot tell: whether a run holds the
 * lease, and whether a Slurm job is queued or suspended. */
#ifndef BATCHSWEEP_STATUS_ACTIVITY_H
#define BATCHSWEEP_STATUS_ACTIVITY_H

#include "common/records/records.h"
#include "coordinator/slurm/job.h"

struct activity {
    char *owner; /* the live run's process, which the caller frees; NULL if there is none */
    struct slurm_job job;
};

/* May wait a moment for a heartbeat. Warns if Slurm does not answer. */
struct activity activity_find(const char *path);

/* For results that failed to load: clears the error if the job has yet to write them. */
bool activity_explain_no_results(const struct activity *activity, const char *path,
                                 struct error *error);

/* Corrects the outcome of the last run, which may be NULL, and finds its job if `submit` did not
 * start it. */
void activity_match_run(struct activity *activity, struct run *run);

/* "running", "queued" or "suspended"; NULL if nothing is happening. */
const char *activity_state(const struct activity *activity);

#endif
