/* Leaves one row for each model and experiment. */
#ifndef BATCHSWEEP_AGGREGATE_COMPUTE_DUPLICATES_H
#define BATCHSWEEP_AGGREGATE_COMPUTE_DUPLICATES_H

#include "coordinator/aggregate/compute/dataset.h"

/* Of rows with one date the last stays. Two dates are an error, unless the options keep the more
 * recent. The rows that stay are put in the order of their models and keys. */
bool duplicates_drop(struct dataset *dataset, struct error *error);

/* The row's date, or "". The text is the frame's. */
const char *duplicates_date(const struct frame *frame, size_t row);

#endif
