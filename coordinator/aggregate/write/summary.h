/* Tables of the groups' statistics, which callers free. `sets` are bits of enum statistic_set. */
#ifndef BATCHSWEEP_AGGREGATE_WRITE_SUMMARY_H
#define BATCHSWEEP_AGGREGATE_WRITE_SUMMARY_H

#include "coordinator/aggregate/compute/dataset.h"
#include "coordinator/aggregate/compute/statistics.h"

/* A row for each constant column: its name and its value. */
struct table summary_constants(const struct dataset *dataset);

/* The statistics worth showing: the main ones, and those whose inputs exist. `parts` is the
 * dataset's groups or its experiments. */
struct statistics summary_statistics(const struct dataset *dataset, const struct partition *parts,
                                     unsigned sets);

/* A row for each part: its keys, then its statistics. */
struct table summary_wide(const struct dataset *dataset, const struct partition *parts,
                          unsigned sets);

/* The same for the experiments, with their keys joined in one column, for a chart's axis. */
struct table summary_labelled(const struct dataset *dataset, unsigned sets);

/* A row for each group and statistic. It includes the constant keys, so that the tables of several
 * days can be concatenated. */
struct table summary_long(const struct dataset *dataset);

#endif
