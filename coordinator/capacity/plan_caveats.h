/* Reasons to be careful with a plan, or why there is none. */
#ifndef BATCHSWEEP_CAPACITY_PLAN_CAVEATS_H
#define BATCHSWEEP_CAPACITY_PLAN_CAVEATS_H

#include "coordinator/capacity/plan.h"

/* The last three are what tuning_search was given. */
void plan_caveats_add(struct capacity_plan *plan, const struct tuning *tuning,
                      const struct service *services, size_t count, const struct tuning_goal *goal);

#endif
