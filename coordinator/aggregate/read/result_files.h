/* Loads batchsweep's own results, as a row for each current curve. */
#ifndef BATCHSWEEP_AGGREGATE_READ_RESULT_FILES_H
#define BATCHSWEEP_AGGREGATE_READ_RESULT_FILES_H

#include "coordinator/aggregate/read/loader.h"
#include "coordinator/store/results.h"

/* Finalizes the results first. `name` stands for their files in messages. */
bool result_files_read(struct loader *loader, const char *name, struct results *results,
                       struct error *error);

#endif
