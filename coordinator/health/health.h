/* Which devices are slower than the others of their class on the same points. */
#ifndef BATCHSWEEP_HEALTH_HEALTH_H
#define BATCHSWEEP_HEALTH_HEALTH_H

#include "coordinator/store/results.h"

enum health_verdict {
    HEALTH_OK,
    HEALTH_SLOW,
    HEALTH_FAILED,
    HEALTH_UNTESTED
};

/* By verdict; ends in NULL. */
extern const char *const health_verdict_names[];

struct device_health {
    const struct device *device; /* borrowed from the results */
    enum health_verdict verdict;
    double slowdown; /* its latency over its peers', in its worst test; NAN if not known */
    char *cause;     /* the likely one; "" if there is none */
};

struct health {
    VEC(struct device_health) devices;
};

/* Judges the devices of one run by that run's points, or all devices if run_id is NULL. A device
 * that ran the canary twice in one run is judged by its better result. A device that was in several
 * runs appears once, and is judged by its latest points. */
void health_assess(const struct results *results, const char *run_id, struct health *health);
void health_free(struct health *health);

#endif
