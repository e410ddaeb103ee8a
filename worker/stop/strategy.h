/* What the stop strategies share. A new one is a file that defines a struct stop_strategy, and a
 * line in stop.c. */
#ifndef BATCHSWEEP_STOP_STRATEGY_H
#define BATCHSWEEP_STOP_STRATEGY_H

#include "worker/stop/stop.h"

/* The most that a parameter may count: every sample is stored. */
#define STOP_MAX_COUNT 1e7

struct stop_strategy {
    struct strategy_schema schema;
    /* As stop_decide, with the values of the schema's params. */
    size_t (*decide)(const double *values, const struct goal *goal, struct point *point);
};

extern const struct stop_strategy stop_auto, stop_num_steps, stop_stable_window;

struct conclusion {
    const char *reason;
    bool unsettled;
    size_t kept_first;
    double spike_ms; /* NAN to keep every sample from kept_first on */
    double noise;    /* as in the goal */
};

/* Fills in the point from its samples, and returns 0: no more are wanted. */
size_t stop_conclude(struct point *point, struct conclusion conclusion);

#endif
