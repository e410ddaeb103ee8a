/* Estimates the real sweep of a plan whose pilot has run. */
#ifndef BATCHSWEEP_SWEEP_FORECAST_H
#define BATCHSWEEP_SWEEP_FORECAST_H

#include "coordinator/estimate/estimate.h"
#include "coordinator/sweep/plan.h"

void forecast_plan(const struct plan *plan, struct estimates *estimates);

#endif
