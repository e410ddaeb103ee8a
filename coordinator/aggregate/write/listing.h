/* Tables that list rows. Each function fills an empty table, which the caller frees. */
#ifndef BATCHSWEEP_AGGREGATE_WRITE_LISTING_H
#define BATCHSWEEP_AGGREGATE_WRITE_LISTING_H

#include "coordinator/aggregate/compute/dataset.h"
#include "coordinator/output/table.h"

/* Every row with its original columns, normalized, so that it can be read again as a report. */
bool listing_clean(const struct dataset *dataset, struct table *table, struct error *error);

/* The rows that did not run, and why. */
void listing_broken(const struct dataset *dataset, struct table *table);

/* The rows whose value in a column is above, or below, the threshold. */
void listing_threshold(const struct dataset *dataset, const char *column, bool above,
                       double threshold, struct table *table);

#endif
