/* Compares each two candidates of a setting, on the models that both ran. */
#ifndef BATCHSWEEP_AGGREGATE_WRITE_PAIRS_H
#define BATCHSWEEP_AGGREGATE_WRITE_PAIRS_H

#include "coordinator/aggregate/compute/dataset.h"
#include "coordinator/output/table.h"

/* Fills an empty table, which the caller frees, with a row for each ordered pair. */
bool pairs_table(const struct dataset *dataset, struct table *table, struct error *error);

#endif
