/* Joins result files into one. */
#ifndef BATCHSWEEP_MERGE_MERGE_H
#define BATCHSWEEP_MERGE_MERGE_H

#include "common/util/text.h"
#include "coordinator/store/results.h"

/* Reads the files into empty results, finalizes them and writes them to the output, which may be an
 * input. The order of the inputs does not affect the order of the records. Free the results even
 * after a failure. */
bool merge_files(const struct strings *inputs, const char *output, struct results *results,
                 struct error *error);

#endif
