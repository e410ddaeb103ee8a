/* Differences from a baseline dataset. Rows are matched on the keys that vary in either dataset, so
 * a key that is constant in each, such as the version under test, may differ between them. */
#ifndef BATCHSWEEP_AGGREGATE_WRITE_CHANGES_H
#define BATCHSWEEP_AGGREGATE_WRITE_CHANGES_H

#include "coordinator/aggregate/compute/dataset.h"
#include "coordinator/output/table.h"

/* A row for each group (or model) and each statistic in the sets. The caller frees the table. */
struct table changes_table(const struct dataset *dataset, const struct dataset *baseline,
                           bool by_model, unsigned sets);

#endif
