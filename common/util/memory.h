/* Allocation that cannot fail, and growing arrays. Callers free() what they get.
 *
 * If allocation fails the process exits, and the run can be resumed from its journal. Buffers that
 * grow with the batch size must use plain malloc, so that a failure is reported as `oom`. */
#ifndef BATCHSWEEP_UTIL_MEMORY_H
#define BATCHSWEEP_UTIL_MEMORY_H

#include <stddef.h>
#include <stdlib.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* Zeroed. */
__attribute__((returns_nonnull)) void *memory_new(size_t count, size_t size);
__attribute__((returns_nonnull)) void *memory_resize(void *block, size_t count, size_t size);
__attribute__((returns_nonnull)) void *memory_copy(const void *block, size_t count, size_t size);

/* Makes room for `needed` elements, at least doubling *capacity when it must grow. */
__attribute__((returns_nonnull)) void *memory_grow(void *block, size_t *capacity, size_t needed,
                                                   size_t size);

/* A growing array: start from {0}, and free(vec.at) at the end. */
// NOLINTBEGIN(bugprone-macro-parentheses): a type cannot be bracketed
#define VEC(type)                                                                                  \
    struct {                                                                                       \
        type *at;                                                                                  \
        size_t count, capacity;                                                                    \
    }
// NOLINTEND(bugprone-macro-parentheses)

#define vec_push(vec, ...)                                                                         \
    do {                                                                                           \
        (vec)->at = memory_grow((vec)->at, &(vec)->capacity, (vec)->count + 1, sizeof *(vec)->at); \
        (vec)->at[(vec)->count] = (__VA_ARGS__);                                                   \
        (vec)->count++;                                                                            \
    } while (0)

#endif
