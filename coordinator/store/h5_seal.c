#include "coordinator/store/h5_seal.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/util/hash.h"
#include "common/util/text.h"

#define TABLES_PREFIX "\nbatchsweep tables "
#define SEAL_PREFIX "\nbatchsweep seal "
_Static_assert(H5_TABLES_LINE_BYTES == sizeof TABLES_PREFIX - 2 + 2 * sizeof(struct hash) &&
                   H5_SEAL_LINE_BYTES == sizeof SEAL_PREFIX - 1 + sizeof(struct hash),
               "each holds its prefix and its numbers, and the last a line break");

bool h5_seal_add(int fd, int64_t tables_bytes) {
    struct hash hash;
    off_t end = lseek(fd, 0, SEEK_END);
    if (tables_bytes > end) /* closing gave back space that HDF5 had reserved */
        tables_bytes = end;
    return hash_start_of(fd, tables_bytes, &hash) &&
           dprintf(fd, TABLES_PREFIX "%016" PRId64 " %s", tables_bytes, hash.hex) > 0 &&
           hash_start_of(fd, end + H5_TABLES_LINE_BYTES, &hash) &&
           dprintf(fd, SEAL_PREFIX "%s\n", hash.hex) > 0;
}

static bool differs(int fd, int64_t covered, const char *stored) {
    struct hash hash;
    return !hash_start_of(fd, covered, &hash) || !text_starts_with(stored, hash.hex);
}

bool h5_seal_is_broken(int fd, int64_t file_bytes, bool thorough) {
    char lines[H5_TABLES_LINE_BYTES + H5_SEAL_LINE_BYTES + 1] = "", *end;
    const char *seal = lines + H5_TABLES_LINE_BYTES;
    int64_t length = sizeof lines - 1;
    if (file_bytes < length || pread(fd, lines, (size_t)length, file_bytes - length) != length ||
        !text_starts_with(seal, SEAL_PREFIX))
        return false;
    if (thorough || !text_starts_with(lines, TABLES_PREFIX))
        return differs(fd, file_bytes - H5_SEAL_LINE_BYTES, seal + strlen(SEAL_PREFIX));
    int64_t covered = strtoll(lines + strlen(TABLES_PREFIX), &end, 10);
    return *end != ' ' || differs(fd, covered, end + 1);
}
