/* Prints what `health` found. `run --health` ends with this too. */
#ifndef BATCHSWEEP_HEALTH_HEALTH_VIEW_H
#define BATCHSWEEP_HEALTH_HEALTH_VIEW_H

#include "coordinator/health/health.h"
#include "coordinator/output/format.h"

void health_print(const struct health *health, enum format format, FILE *out);

#endif
