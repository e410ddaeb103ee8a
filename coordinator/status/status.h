/* How far a sweep has come, who is working on what, and how its last run ended. */
#ifndef BATCHSWEEP_STATUS_STATUS_H
#define BATCHSWEEP_STATUS_STATUS_H

#include "coordinator/store/results.h"

struct status_worker {
    const struct device *device;
    const struct task_record *task; /* NULL if idle; for a killed run, its task at the kill */
    const struct curve *curve;      /* the task's; may be NULL */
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
    double elapsed_s;      /* of that run, up to its last point if it was killed */
    size_t curves[CURVE_FAILED + 1];
    size_t points_done;
    double points_left, seconds_left;    /* estimates; NAN if there is none */
    VEC(struct status_worker) workers;   /* of that run */
    VEC(struct status_failure) failures; /* out of memory counts only if no batch fitted */
};

/* The live run, else the last; NULL if there is none yet. */
struct run *status_last_run(const struct results *results);

/* The results must be finalized; `now` is in Unix seconds. */
void status_assess(const struct results *results, double now, struct sweep_status *status);
void status_free(struct sweep_status *status);

#endif
