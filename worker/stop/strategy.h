/* What a stop strategy is written with. Each is a row of the table in stop.c. */
#ifndef BATCHSWEEP_STOP_STRATEGY_H
#define BATCHSWEEP_STOP_STRATEGY_H

#include "common/records/records.h"
#include "common/records/strategy.h"

/* The limit on parameters that count samples, since every sample is stored. */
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

/* Fills in the point's figures from its samples. Returns 0, for a strategy that has enough. */
size_t stop_conclude(struct point *point, struct conclusion conclusion);

#endif
