/* Differences from a baseline dataset. Each function fills an empty table, which the caller frees,
 * with a row for each figure: its baseline, its value, and their difference.
 *
 * Rows are matched on the keys that vary in either dataset, so a key that is constant in each, such
 * as the version under test, may differ between them. What one of them lacks is blank. */
#ifndef BATCHSWEEP_AGGREGATE_WRITE_CHANGES_H
#define BATCHSWEEP_AGGREGATE_WRITE_CHANGES_H

#include "coordinator/aggregate/compute/dataset.h"
#include "coordinator/output/table.h"

enum {
    CHANGES_NUMBERS = 3 /* the columns that end each table */
};

/* `sets` are bits of enum figure_set. */
void changes_of_groups(const struct dataset *dataset, const struct dataset *baseline, unsigned sets,
                       struct table *table);
void changes_of_models(const struct dataset *dataset, const struct dataset *baseline,
                       struct table *table);

#endif
