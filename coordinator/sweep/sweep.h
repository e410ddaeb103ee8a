/* Rank 0's part in a run: it plans the sweep, hands out the points and stores the results. */
#ifndef BATCHSWEEP_SWEEP_SWEEP_H
#define BATCHSWEEP_SWEEP_SWEEP_H

#include "common/spec/spec.h"
#include "coordinator/analysis/current.h"
#include "coordinator/sweep/heartbeat.h"

/* The pointers are borrowed. */
struct sweep_options {
    char *const *argv;
    const char *output;    /* as the user gave it; NULL to store nothing */
    const char *cache_dir; /* absolute, as is the next */
    const char *log_dir;
    double deadline;       /* on the monotonic clock, or INFINITY */
    double rank_timeout_s; /* NAN to follow the spec's time-outs */
    bool smoke, fresh, retry_failed;
    bool restarted; /* then the two before spare what this Slurm job has measured already */
    struct strategy_choice smoke_measure;
};

/* Start from {0}. */
struct sweep_outcome {
    struct results results;
    const struct run *run; /* in the results; NULL if the sweep never began */
    struct curves curves;  /* in the results: those that this sweep asked for */
    const char *cause;     /* static; why it stopped early: warned, time_limit, job_end or lost */
};

/* Returns the exit status. The error is filled if the run was refused, failed or stopped early; the
 * outcome is settled and stored in every case in which the sweep began. */
enum status sweep_run(struct heartbeat *heartbeat, const struct spec *spec,
                      const struct sweep_options *options, struct sweep_outcome *outcome,
                      struct error *error);

void sweep_outcome_free(struct sweep_outcome *outcome);

#endif
