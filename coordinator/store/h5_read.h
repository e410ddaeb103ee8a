/* Reads an HDF5 result file, and checks every size and offset in it. */
#ifndef BATCHSWEEP_STORE_H5_READ_H
#define BATCHSWEEP_STORE_H5_READ_H

#include "coordinator/store/results.h"

/* Puts the file's records into empty results, which are incomplete after a failure. A missing
 * column reads as not known, and an unknown column is ignored. A large file stays open for its
 * series, whose damage shows only when they are read, unless this is `thorough`. */
bool h5_read(const char *path, bool thorough, struct results *results, struct error *error);

#endif
