/* What the curves of a report cost, by the times that their probes reported. */
#ifndef BATCHSWEEP_ANALYSIS_DEVICE_TIME_H
#define BATCHSWEEP_ANALYSIS_DEVICE_TIME_H

#include "coordinator/analysis/decision.h"

/* Seconds, summed over devices. Surplus and failed points count too. */
struct device_time {
    double total_s, load_s, build_s, sampling_s;
    double sustained_s; /* the part that looked for power and heat limits */
    size_t sustained_runs;
};

struct device_time device_time_of(const struct decisions *decisions);

#endif
