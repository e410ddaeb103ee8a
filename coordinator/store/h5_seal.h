/* A result file's checksums, which are two lines after the end of the HDF5 data:
 *
 *     batchsweep tables LENGTH HASH
 *     batchsweep seal HASH
 *
 * The first covers the file's start, which holds all but the series' values and the user's own
 * objects. The second covers everything before it. Files of earlier releases have only the second.
 * HDF5 ignores both and removes them on writing, so an edited file has none, which is no error. */
#ifndef BATCHSWEEP_STORE_H5_SEAL_H
#define BATCHSWEEP_STORE_H5_SEAL_H

#include <stdbool.h>
#include <stdint.h>

enum {
    H5_TABLES_LINE_BYTES = 52,
    H5_SEAL_LINE_BYTES = 34
};

/* Appends both lines. On failure errno says why. */
bool h5_seal_add(int fd, int64_t tables_bytes);

/* Unless it is `thorough`, it checks only the first line, if the file has that. */
bool h5_seal_is_broken(int fd, int64_t file_bytes, bool thorough);

#endif
