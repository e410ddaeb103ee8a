/* What the store's files share: where they lie, their version, and how a failed write is told. */
#ifndef BATCHSWEEP_STORE_DISK_H
#define BATCHSWEEP_STORE_DISK_H

#include "common/util/error.h"

/* Of both the HDF5 file and the journal. */
enum {
    STORE_FORMAT_VERSION = 1
};

/* FILE.d/NAME, or with "" the folder itself. For a link it lies beside the target, so that a file
 * has one journal and one lease under all its names. The caller frees it. */
char *disk_beside(const char *path, const char *name);

/* Records that a write to the path failed with errno, and yields false. */
bool disk_failed(const char *path, struct error *error);

/* Refuses a format version that this program does not know. */
bool disk_check_version(long long version, struct error *error);

#endif
