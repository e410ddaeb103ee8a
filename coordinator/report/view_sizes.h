/* The report's text tables of batch sizes against backends. */
#ifndef BATCHSWEEP_REPORT_VIEW_SIZES_H
#define BATCHSWEEP_REPORT_VIEW_SIZES_H

#include <stdio.h>

#include "coordinator/analysis/decision.h"

/* Whether the model was meant to run at one batch size only, and one latency says all of it. */
bool view_sizes_is_single(const struct decision *decision);

/* One table for the class's single-size models and, with `points`, one for each other model. */
void view_sizes(const struct decisions *decisions, const char *device_class, bool points,
                FILE *out);

#endif
