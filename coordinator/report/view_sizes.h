/* The report's text tables of batch sizes against backends. */
#ifndef BATCHSWEEP_REPORT_VIEW_SIZES_H
#define BATCHSWEEP_REPORT_VIEW_SIZES_H

#include <stdio.h>

#include "coordinator/analysis/decision.h"

/* Whether the model was meant to run at one batch size only. */
bool view_sizes_is_single(const struct decision *decision);

/* A table for each model on the class that ran at several sizes, and one table for the others. */
void view_sizes(const struct decisions *decisions, const char *device_class, FILE *out);
void view_sizes_single(const struct decisions *decisions, const char *device_class, FILE *out);

#endif
