/* A model's warm-up and the noise of its samples, as its small sizes show them cheaply, so that
 * large ones need only a sample or two. */
#ifndef BATCHSWEEP_SEARCH_AUTO_WARMUP_H
#define BATCHSWEEP_SEARCH_AUTO_WARMUP_H

#include "coordinator/search/plan.h"

/* A goal that holds the noise and the warm-up of these points, and asks for nothing. */
struct goal auto_warmup_goal(const struct points *points, double noise);

#endif
