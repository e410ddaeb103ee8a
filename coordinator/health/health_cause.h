/* Suggests why a device is slow, from its telemetry and its software. */
#ifndef BATCHSWEEP_HEALTH_HEALTH_CAUSE_H
#define BATCHSWEEP_HEALTH_HEALTH_CAUSE_H

#include "coordinator/store/results.h"

/* Compares a slow point of the curve with the same point on a typical peer. The caller frees it. */
char *health_cause(const struct results *results, const struct curve *curve,
                   const struct point *own, const struct point *peer);

#endif
