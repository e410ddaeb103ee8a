/* How far a sweep has come, who is working on what, and how its last run ended. */
#ifndef BATCHSWEEP_STATUS_STATUS_H
#define BATCHSWEEP_STATUS_STATUS_H

#include "coordinator/slurm/job.h"
#include "coordinator/store/latest_parts.h"

struct status_worker {
    const struct device *device;
    const struct task_record *task; /* NULL if idle; for a killed run, its task at the kill */
    const struct curve *curve;      /* the task's; may be NULL */
    const struct run *run;
    bool live;     /* whether its run is */
    double busy_s; /* with that task; NAN unless it is working on one */
};

/* Of one run, or of all parts together. Each is NAN if it is not known. */
struct status_times {
    double elapsed_s; /* up to the last point, for a run that was killed */
    double points_left, seconds_left;
    double expected_end; /* in Unix seconds; only while it runs */
};

struct status_part {
    const struct part_set *set;
    size_t index;
    const struct run *run; /* NULL if it has not started */
    struct slurm_job job;
    const char *state; /* as that of a sweep, or "not_started" */
    struct status_times times;
};

/* `point` is NULL for a curve that failed without a failed point. */
struct status_failure {
    const struct curve *curve;
    const struct point *point;
};

/* The pointers are borrowed from the results. The counts cover the current curves, or the canaries
 * after `run --health`, and leave out surplus points. */
struct sweep_status {
    const struct run *run; /* the live one, else the last; NULL if there is none yet */
    size_t curves[CURVE_FAILED + 1];
    size_t points_done;
    struct status_times times;
    VEC(struct status_worker) workers;   /* of that run, or of all parts */
    VEC(struct status_failure) failures; /* out of memory counts only if no batch fitted */
    VEC(struct status_part) parts;       /* none unless it was last run in parts */
    const char *state_of_parts;          /* NULL in that case too */
    const struct strings *missing;
};

/* The live run, else the last; NULL if there is none yet. */
struct run *status_last_run(const struct results *results);

/* The results must be finalized; `now` is in Unix seconds. */
void status_assess(const struct results *results, double now, struct sweep_status *status);

/* Appends the run's workers to the status, and returns its times. */
struct status_times status_add_run(const struct results *results, const struct run *run, double now,
                                   struct sweep_status *status);

void status_free(struct sweep_status *status);

#endif
