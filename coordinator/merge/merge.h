/* Joins result files into one. */
#ifndef BATCHSWEEP_MERGE_MERGE_H
#define BATCHSWEEP_MERGE_MERGE_H

#include "common/util/text.h"
#include "coordinator/store/results.h"

/* Reads the files into empty results and finalizes them. The order of the paths does not affect the
 * order of the records. Free the results even after a failure. */
bool merge_read(const struct strings *paths, struct results *results, struct error *error);

#endif
