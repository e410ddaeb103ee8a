/* A checksum of a whole HDF5 file, in a line after its end. HDF5 ignores what follows its end, and
 * cuts it off on writing, so a file that a user has edited has no seal rather than a broken one. */
#ifndef BATCHSWEEP_STORE_CHECKSUM_H
#define BATCHSWEEP_STORE_CHECKSUM_H

#include "common/util/hash.h"
#include "common/util/text.h"

#define CHECKSUM_MARK "\nbatchsweep seal "

enum {
    CHECKSUM_MARK_LENGTH = sizeof CHECKSUM_MARK - 1,
    CHECKSUM_HASH_LENGTH = sizeof(struct hash) - 1,
    CHECKSUM_LENGTH = CHECKSUM_MARK_LENGTH + CHECKSUM_HASH_LENGTH + 1
};

void checksum_add(struct text *image);

/* Whether the bytes end in a seal that does not fit them. */
bool checksum_is_broken(const char *bytes, size_t length);

#endif
