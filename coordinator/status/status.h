/* How far a sweep has come, who is working on what, and how its last run ended. */
#ifndef BATCHSWEEP_STATUS_STATUS_H
#define BATCHSWEEP_STATUS_STATUS_H

#include "coordinator/store/results.h"

struct status_worker {
    const struct device *device;
    const struct task_record *task; /* NULL if it has none; of a killed run, what it had then */
    const struct curve *curve;      /* the flight's; may be NULL */
};

/* A point that failed, or without one a curve that failed before it had any. */
struct status_failure {
    const struct curve *curve;
    const struct point *point;
};

/* The pointers are borrowed from the results. Counts are of the curves that count, or after
 * `run --health` of its canaries, and leave out surplus points. */
struct sweep_status {
    const struct run *run; /* the live one, else the last; NULL if there is none yet */
    double elapsed_s;      /* of that run, up to its last sign of life if it was killed */
    size_t curves[CURVE_FAILED + 1];
    size_t points_done;
    double points_left, seconds_left;    /* estimates; NAN if there is none */
    VEC(struct status_worker) workers;   /* of that run */
    VEC(struct status_failure) failures; /* running out of memory only where nothing fitted */
};

/* The results are settled; `now` is in Unix seconds. */
void status_assess(const struct results *results, double now, struct sweep_status *status);
void status_free(struct sweep_status *status);

#endif
