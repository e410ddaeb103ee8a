/* Fills in a point's figures from its samples, once a stop strategy has enough of them. */
#ifndef BATCHSWEEP_STOP_CONCLUDE_H
#define BATCHSWEEP_STOP_CONCLUDE_H

#include "common/records/records.h"

struct conclusion {
    const char *reason;
    bool unsettled;
    size_t kept_first;
    double spike_ms; /* NAN to keep every sample from kept_first on */
    double noise;    /* as in the goal */
};

/* Returns 0, for the strategy to return: no more samples are needed. */
size_t stop_conclude(struct point *point, struct conclusion conclusion);

#endif
