/* A pivot table of metrics by model, with the values of the column keys across the top. */
#ifndef BATCHSWEEP_AGGREGATE_WRITE_PIVOT_H
#define BATCHSWEEP_AGGREGATE_WRITE_PIVOT_H

#include "coordinator/aggregate/compute/dataset.h"
#include "coordinator/output/table.h"

/* The metric columns that match the patterns. The caller frees `at`. */
struct frame_columns pivot_metrics(const struct dataset *dataset, const char *const *patterns);

/* Fills an empty table, which the caller frees. Columns that would be blank are left out. */
bool pivot_table(const struct dataset *dataset, const struct frame_columns *metrics,
                 struct table *table, struct error *error);

#endif
