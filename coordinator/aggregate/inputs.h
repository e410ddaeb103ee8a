/* Reads the files that the user names: CSVs, zips of them, and result files. */
#ifndef BATCHSWEEP_AGGREGATE_INPUTS_H
#define BATCHSWEEP_AGGREGATE_INPUTS_H

#include "coordinator/aggregate/intake.h"

/* Reads them in the order of their names, less those that `exclude` gives by position or name. */
bool inputs_read(struct intake *intake, const struct strings *paths, const struct strings *exclude,
                 struct error *error);

#endif
