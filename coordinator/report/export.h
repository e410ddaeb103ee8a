/* The report as JSON and CSV. */
#ifndef BATCHSWEEP_REPORT_EXPORT_H
#define BATCHSWEEP_REPORT_EXPORT_H

#include <stdio.h>

#include "coordinator/analysis/decision.h"

void export_json(const struct decisions *decisions, FILE *out);
void export_decisions_csv(const struct decisions *decisions, FILE *out);
void export_points_csv(const struct decisions *decisions, FILE *out);

#endif
