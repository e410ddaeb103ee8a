/* Rank 0's part in a run: it plans the sweep, hands out the tasks and stores the results. */
#ifndef BATCHSWEEP_SWEEP_SWEEP_H
#define BATCHSWEEP_SWEEP_SWEEP_H

#include "coordinator/analysis/current.h"
#include "coordinator/estimate/estimate.h"
#include "coordinator/sweep/heartbeat.h"
#include "coordinator/sweep/resume.h"
#include "coordinator/sweep/task_builder.h"

/* The pointers are borrowed. */
struct sweep_options {
    char *const *argv;
    const char *output;    /* as the user gave it; NULL for a smoke test, which stores nothing */
    double deadline;       /* on the monotonic clock, or INFINITY */
    double rank_timeout_s; /* NAN to follow the spec's time-outs */
    bool verbose, estimate;
    struct shard shard;
    struct resume_options resume;
    struct task_builder tasks;
};

/* Start from {0}. */
struct sweep_outcome {
    struct results results;
    const struct run *run; /* in the results; NULL if the sweep never began */
    struct curves curves;  /* in the results: those that this sweep asked for */
    const char *cause;     /* static; why it stopped early: warned, time_limit, job_end or lost */
    struct strings failed_hosts; /* on which no device works any longer */
    struct estimates estimates;  /* if they were asked for */
};

/* Returns the exit status. The error is set if the run was refused, failed or stopped early. Once
 * the sweep has begun, the results are finalized and stored however it ends. */
enum status sweep_run(struct heartbeat *heartbeat, const struct spec *spec,
                      const struct sweep_options *options, struct sweep_outcome *outcome,
                      struct error *error);

void sweep_outcome_free(struct sweep_outcome *outcome);

#endif
