/* Tables of the groups' figures. Each function fills an empty table, which the caller frees.
 * `sets` are bits of enum figure_set. */
#ifndef BATCHSWEEP_AGGREGATE_WRITE_SUMMARY_H
#define BATCHSWEEP_AGGREGATE_WRITE_SUMMARY_H

#include "coordinator/aggregate/compute/dataset.h"
#include "coordinator/aggregate/compute/statistics.h"

/* The columns that have one value, and that value. */
void summary_constants(const struct dataset *dataset, struct table *table);

/* A row for each part of the dataset's groups or experiments: its keys, then its figures. */
void summary_wide(const struct dataset *dataset, const struct partition *parts, unsigned sets,
                  struct table *table);

/* The same for the experiments, with their keys in one column, as a chart's axis needs. */
void summary_labelled(const struct dataset *dataset, unsigned sets, struct table *table);

/* A row for each group and figure: date, model and key columns, metric and value. Constant keys
 * are columns too, so that the tables of several days can be joined. */
void summary_long(const struct dataset *dataset, struct table *table);

#endif
