/* The report's text tables of throughput, cost and energy by device class. */
#ifndef BATCHSWEEP_REPORT_VIEW_CLASSES_H
#define BATCHSWEEP_REPORT_VIEW_CLASSES_H

#include <stdio.h>

#include "coordinator/analysis/decision.h"

void view_classes(const struct decisions *decisions, FILE *out);

#endif
