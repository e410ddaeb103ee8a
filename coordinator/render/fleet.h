/* Prints what `compare`, `health` and `status` found. */
#ifndef BATCHSWEEP_RENDER_FLEET_H
#define BATCHSWEEP_RENDER_FLEET_H

#include "coordinator/analysis/compare.h"
#include "coordinator/analysis/health.h"
#include "coordinator/analysis/status.h"
#include "coordinator/render/format.h"

void fleet_print_comparison(const struct comparison *comparison, enum format format, FILE *out);

/* `run --health` ends with this too. */
void fleet_print_health(const struct health *health, enum format format, FILE *out);

/* `owner` is the live run's process, or NULL. */
void fleet_print_status(const struct sweep_status *status, const char *owner, enum format format,
                        FILE *out);

#endif
