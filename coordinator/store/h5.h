/* The HDF5 result file: a table for each of runs, devices, curves and points, and a flat dataset
 * for each series. docs/results.md describes it. */
#ifndef BATCHSWEEP_STORE_H5_H
#define BATCHSWEEP_STORE_H5_H

#include "common/util/text.h"
#include "coordinator/store/results.h"

/* Makes the file's bytes in memory, since HDF5 does not recover from a failed write. Equal results
 * give equal bytes. The caller frees image->data. */
bool h5_build(const struct results *results, struct text *image, struct error *error);

/* Each puts a file's records into the results; after a failure those are incomplete. */
bool h5_read(const char *path, struct results *results, struct error *error);
bool h5_parse(const void *bytes, size_t length, struct results *results, struct error *error);

#endif
