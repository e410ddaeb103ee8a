/* What the store's files share: their paths, how they are replaced, and the format version. */
#ifndef BATCHSWEEP_STORE_DISK_H
#define BATCHSWEEP_STORE_DISK_H

#include <sys/stat.h>

#include "common/util/error.h"

/* The HDF5 file and the journal have the same version. */
enum {
    STORE_FORMAT_VERSION = 1
};

/* FILE.d/NAME, or the folder itself for "". A symbolic link is followed first, so that a file has
 * one journal and one lease under all its names. The caller frees it. */
char *disk_beside(const char *path, const char *name);

/* The path that a symbolic link leads to, even if nothing is there yet. The caller frees it. */
char *disk_target(const char *path);

/* A new file beside the one that it is to replace. */
#define DISK_DRAFT_SUFFIX ".partial"
struct disk_draft {
    const char *replaces;
    char *path;
    int fd;
};

bool disk_draft_open(const char *replaces, struct disk_draft *draft, struct error *error);
bool disk_draft_sync(const struct disk_draft *draft, struct error *error);

/* Also removes it, unless it was installed. */
void disk_draft_close(struct disk_draft *draft);

/* Renames a file over the path's target, whose mode, owner, group and extended attributes it takes
 * as far as this user may set them. */
bool disk_install(const char *from, const char *path, struct error *error);

/* All zero if there is no such file. */
struct stat disk_state(const char *path);
bool disk_was_edited(const char *path, const struct stat *before);

/* Whether the path names the open file. */
bool disk_is_same_file(const char *path, int fd);

/* Records that a write to the path failed with errno, and returns false. */
bool disk_failed(const char *path, struct error *error);

/* Refuses a format version that this program does not know. */
bool disk_check_version(long long version, struct error *error);

#endif
