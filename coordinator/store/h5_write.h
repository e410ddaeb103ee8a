/* Makes an HDF5 result file. */
#ifndef BATCHSWEEP_STORE_H5_WRITE_H
#define BATCHSWEEP_STORE_H5_WRITE_H

#include "coordinator/store/disk.h"
#include "coordinator/store/results.h"

/* Writes the results, and what users have added to the result files `originals`. Equal results give
 * equal bytes. */
bool h5_write(const struct disk_draft *draft, const struct results *results,
              const struct strings *originals, struct error *error);

#endif
