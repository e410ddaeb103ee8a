/* Finds the steady part of a point's samples: what follows the warm-up, less the spikes. */
#ifndef BATCHSWEEP_STOP_STEADY_H
#define BATCHSWEEP_STOP_STEADY_H

#include "common/records/record.h"

struct steady {
    size_t first;       /* of the samples after the warm-up */
    bool settled;       /* whether they are at least as many as the slow samples before them */
    double spike_ms;    /* samples above this are left out; NAN if none is */
    struct series kept; /* one at least; the caller frees kept.at */
};

/* Leaves out at least the first `warmup` samples; there must be more than that. `noise` is a
 * sample's relative standard deviation, or 0 if it is not known. */
struct steady steady_find(const struct series *samples, size_t warmup, double noise);

#endif
