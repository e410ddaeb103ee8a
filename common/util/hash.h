/* Hashes and unique ids, as 16 hexadecimal digits. */
#ifndef BATCHSWEEP_UTIL_HASH_H
#define BATCHSWEEP_UTIL_HASH_H

#include <stddef.h>
#include <stdint.h>

#include "common/util/error.h"

struct hash {
    char hex[17];
};

struct hash hash_bytes(const void *bytes, size_t length);

/* A hash of an earlier key, or 0, and more bytes. It has 48 bits, which JSON keeps exactly. */
int64_t hash_key(int64_t earlier, const void *bytes, size_t length);

/* The hash of the formatted text. */
struct hash hash_format(const char *format, ...) PRINTF_LIKE(1);

bool hash_file(const char *path, struct hash *hash, struct error *error);

/* As hash_bytes, of an open file's first bytes; false if they cannot be read. */
bool hash_start_of(int fd, int64_t length, struct hash *hash);

/* An id that no other call, process or host gives. */
struct hash hash_unique(void);

#endif
