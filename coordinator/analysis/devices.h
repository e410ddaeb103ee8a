/* Which records of lost devices still hold. A later run on the same host outdates one. */
#ifndef BATCHSWEEP_ANALYSIS_DEVICES_H
#define BATCHSWEEP_ANALYSIS_DEVICES_H

#include "coordinator/store/results.h"

/* Borrowed from the results. Start from {0}, and free(at) at the end. */
struct devices {
    const struct device **at;
    size_t count, capacity;
};

/* Appends the devices that were lost in this run or, if run_id is NULL, in their host's latest. */
void devices_lost(const struct results *results, const char *run_id, struct devices *lost);

#endif
