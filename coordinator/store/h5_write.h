/* Makes an HDF5 result file. */
#ifndef BATCHSWEEP_STORE_H5_WRITE_H
#define BATCHSWEEP_STORE_H5_WRITE_H

#include "common/util/text.h"
#include "coordinator/store/results.h"

/* Builds the file in memory, because HDF5 does not recover from a failed write. Equal results give
 * equal bytes. The caller frees image->data. */
bool h5_build(const struct results *results, struct text *image, struct error *error);

#endif
