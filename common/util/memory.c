#include "common/util/memory.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "common/util/error.h"

enum {
    /* Starting with one cache line saves small arrays several reallocations. */
    FIRST_BYTES = 64
};

static void *checked(void *block) {
    if (!block) {
        fputs("batchsweep: out of memory\n", stderr);
        _exit(STATUS_STOPPED);
    }
    return block;
}

void *memory_new(size_t count, size_t size) {
    return checked(calloc(count ? count : 1, size));
}

void *memory_resize(void *block, size_t count, size_t size) {
    return checked(reallocarray(block, count ? count : 1, size));
}

void *memory_copy(const void *block, size_t count, size_t size) {
    void *copy = memory_resize(NULL, count, size);
    if (count)
        memcpy(copy, block, count * size);
    return copy;
}

void *memory_grow(void *block, size_t *capacity, size_t needed, size_t size) {
    if (block && needed <= *capacity)
        return block;
    size_t doubled = *capacity ? 2 * *capacity : FIRST_BYTES / size;
    *capacity = needed > doubled ? needed : doubled;
    return memory_resize(block, *capacity, size);
}
