/* Prints what `health` found. `run --health` ends with this too. */
#ifndef BATCHSWEEP_HEALTH_HEALTH_VIEW_H
#define BATCHSWEEP_HEALTH_HEALTH_VIEW_H

#include "coordinator/health/health.h"
#include "coordinator/output/format.h"

void health_print(const struct health *health, enum format format, FILE *out);

/* Each device's record with its verdict, for the HTML report. The caller owns the array. */
cJSON *health_device_rows(const struct results *results);

#endif
