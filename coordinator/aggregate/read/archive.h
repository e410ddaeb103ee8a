/* The CSVs in a zip, read as streams, within a limit on what they expand to. */
#ifndef BATCHSWEEP_AGGREGATE_READ_ARCHIVE_H
#define BATCHSWEEP_AGGREGATE_READ_ARCHIVE_H

#include <zip.h>

#include "coordinator/aggregate/read/loader.h"

/* NULL on failure. Close it with zip_discard. */
zip_t *archive_open(const char *path, struct error *error);

struct member {
    zip_uint64_t index;
    const char *name; /* the archive's */
};

/* Start from {0}, and free(at) at the end. */
struct members {
    struct member *at;
    size_t count, capacity;
};

/* Lists the CSVs, and warns of each other file. Refuses an archive that expands too far. */
bool archive_list(zip_t *zip, const char *path, size_t zip_bytes, struct members *members,
                  struct error *error);

bool archive_read(zip_t *zip, zip_uint64_t index, const char *name, struct loader *loader,
                  struct error *error);

#endif
