/* The end of the text report: remarks, failures by cause, and the cost of the sustained runs. */
#ifndef BATCHSWEEP_REPORT_VIEW_REMARKS_H
#define BATCHSWEEP_REPORT_VIEW_REMARKS_H

#include <stdio.h>

#include "coordinator/analysis/decision.h"

void view_remarks(const struct decisions *decisions, FILE *out);

#endif
