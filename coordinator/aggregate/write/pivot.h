/* Metrics by model, with the column keys spread across the columns. */
#ifndef BATCHSWEEP_AGGREGATE_WRITE_PIVOT_H
#define BATCHSWEEP_AGGREGATE_WRITE_PIVOT_H

#include "coordinator/aggregate/compute/dataset.h"
#include "coordinator/output/table.h"

/* Appends the metrics that the options report on, or the few that matter most. */
void pivot_reported(const struct dataset *dataset, struct frame_columns *metrics);
void pivot_headline(const struct dataset *dataset, struct frame_columns *metrics);

/* Fills an empty table, which the caller frees. It has a row for each model and each value of the
 * other keys, in *name_columns columns, and no column that would be blank. */
bool pivot_table(const struct dataset *dataset, const struct frame_columns *metrics,
                 struct table *table, size_t *name_columns, struct error *error);

#endif
