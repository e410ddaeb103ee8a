/* Joins result files into one. */
#ifndef BATCHSWEEP_MERGE_MERGE_H
#define BATCHSWEEP_MERGE_MERGE_H

#include "common/util/text.h"
#include "coordinator/store/results.h"

/* Reads the files into empty results, settled and in an order that owes nothing to the order of the
 * paths. Free the results whatever it returns. */
bool merge_read(const struct strings *paths, struct results *results, struct error *error);

#endif
