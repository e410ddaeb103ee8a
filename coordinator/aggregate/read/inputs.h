/* Reads the files that the user names: CSVs, zips of them, and result files. */
#ifndef BATCHSWEEP_AGGREGATE_READ_INPUTS_H
#define BATCHSWEEP_AGGREGATE_READ_INPUTS_H

#include "coordinator/aggregate/read/loader.h"

/* Reads them in the order of their names, except those that `exclude` gives by position or name. */
bool inputs_read(struct loader *loader, const struct strings *paths, const struct strings *exclude,
                 struct error *error);

#endif
