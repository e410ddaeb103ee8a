/* Finds the steady part of a point's samples: what follows the warm-up, less the spikes. */
#ifndef BATCHSWEEP_STOP_STEADY_H
#define BATCHSWEEP_STOP_STEADY_H

#include "common/records/record.h"

struct steady {
    size_t first;       /* of the samples after the warm-up */
    bool settled;       /* whether they have outlasted the slow ones that were found before them */
    double spike_ms;    /* samples above this are left out; NAN if none is */
    struct series kept; /* one at least; the caller frees kept.at */
};

/* Leaves out `warmup` samples at least, of which there must be more than that. `noise` is a
 * sample's relative standard deviation, or 0 if it is not known. */
struct steady steady_find(const struct series *samples, size_t warmup, double noise);

#endif
