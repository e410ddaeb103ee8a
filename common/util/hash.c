#include "common/util/hash.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/random.h>
#include <unistd.h>
#include <xxhash.h>

#include "common/util/clock.h"
#include "common/util/memory.h"
#include "common/util/text.h"

static struct hash from_number(uint64_t number) {
    struct hash hash;
    snprintf(hash.hex, sizeof hash.hex, "%016" PRIx64, number);
    return hash;
}

struct hash hash_bytes(const void *bytes, size_t length) {
    return from_number(XXH3_64bits(bytes, length));
}

int64_t hash_key(int64_t earlier, const void *bytes, size_t length) {
    return (int64_t)(XXH3_64bits_withSeed(bytes, length, (uint64_t)earlier) >> 16);
}

struct hash hash_format(const char *format, ...) {
    struct text text = {0};
    TEXT_ADD_ARGUMENTS(&text, format);
    struct hash hash = hash_bytes(text.data, text.length);
    free(text.data);
    return hash;
}

bool hash_file(const char *path, struct hash *hash, struct error *error) {
    FILE *file = fopen(path, "rbe");
    if (!file)
        return error_set(error, "%s: cannot be read: %s", path, strerror(errno));
    char block[1 << 16];
    uint64_t number = 0;
    for (size_t got; (got = fread(block, 1, sizeof block, file)) > 0;)
        number = XXH3_64bits_withSeed(block, got, number);
    bool ok = !ferror(file) || error_set(error, "%s: cannot be read: %s", path, strerror(errno));
    fclose(file);
    *hash = from_number(number);
    return ok;
}

bool hash_start_of(int fd, int64_t length, struct hash *hash) {
    XXH3_state_t *state = XXH3_createState();
    bool ok = state && XXH3_64bits_reset(state) == XXH_OK;
    char block[1 << 16];
    for (int64_t at = 0; ok && at < length;) {
        size_t left = (size_t)(length - at);
        ssize_t got = pread(fd, block, left < sizeof block ? left : sizeof block, at);
        ok = got > 0 && XXH3_64bits_update(state, block, (size_t)got) == XXH_OK;
        at += got;
    }
    if (ok)
        *hash = from_number(XXH3_64bits_digest(state));
    XXH3_freeState(state);
    return ok;
}

struct hash hash_unique(void) {
    uint64_t number;
    if (getrandom(&number, sizeof number, 0) == sizeof number)
        return from_number(number);
    return hash_format("%.9f %.9f %d", clock_wall(), clock_now(), (int)getpid());
}
