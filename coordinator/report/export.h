/* The report as JSON and CSV. */
#ifndef BATCHSWEEP_REPORT_EXPORT_H
#define BATCHSWEEP_REPORT_EXPORT_H

#include <stdio.h>

#include "coordinator/analysis/decision.h"

/* Older curves that were measured again. They are listed, but compete with nothing. */
struct replaced_curves {
    struct rated_curve *at;
    size_t count, capacity;
};

void export_json(const struct decisions *decisions, const struct replaced_curves *replaced,
                 FILE *out);
void export_decisions_csv(const struct decisions *decisions, FILE *out);
void export_points_csv(const struct decisions *decisions, const struct replaced_curves *replaced,
                       FILE *out);

#endif
