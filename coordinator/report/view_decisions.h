/* The report's text tables that have a row for each decision or curve. */
#ifndef BATCHSWEEP_REPORT_VIEW_DECISIONS_H
#define BATCHSWEEP_REPORT_VIEW_DECISIONS_H

#include <stdio.h>

#include "coordinator/analysis/decision.h"

/* Each class's recommendations, and what their notes mean. */
void view_decisions(const struct decisions *decisions, FILE *out);

/* Every curve on the class, except those of models that ran at a single batch size. */
void view_decisions_curves(const struct decisions *decisions, const char *device_class, FILE *out);

void view_decisions_replaced(const struct decisions *decisions, FILE *out);

#endif
