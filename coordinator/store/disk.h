/* The paths, the format version and the write errors that the store's files share. */
#ifndef BATCHSWEEP_STORE_DISK_H
#define BATCHSWEEP_STORE_DISK_H

#include "common/util/error.h"

/* The HDF5 file and the journal have the same version. */
enum {
    STORE_FORMAT_VERSION = 1
};

/* FILE.d/NAME, or the folder itself for "". A symbolic link is followed first, so that a file has
 * one journal and one lease under all its names. The caller frees it. */
char *disk_beside(const char *path, const char *name);

/* Records that a write to the path failed with errno, and returns false. */
bool disk_failed(const char *path, struct error *error);

/* Refuses a format version that this program does not know. */
bool disk_check_version(long long version, struct error *error);

#endif
