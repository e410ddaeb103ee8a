/* Sizes that grow with the batch. They saturate at SIZE_MAX, so an overflow fails to allocate and
 * is reported as `oom`. */
#ifndef BATCHSWEEP_KIT_SIZE_H
#define BATCHSWEEP_KIT_SIZE_H

#include "worker/probes/kit/reply.h"

static inline size_t size_times(size_t a, size_t b) {
    size_t product;
    return __builtin_mul_overflow(a, b, &product) ? SIZE_MAX : product;
}

static inline size_t size_plus(size_t a, size_t b) {
    return a > SIZE_MAX - b ? SIZE_MAX : a + b;
}

static inline size_t size_min(size_t a, size_t b) {
    return a < b ? a : b;
}

/* Reads a positive whole number; `what` names it in the error. */
bool size_read(const cJSON *item, const char *what, size_t *size, struct reply *reply);

/* Host memory, aligned for vector instructions and not zeroed, which the caller free()s. NULL, with
 * `oom` in the reply, if there is not enough. */
void *size_allocate(size_t bytes, struct reply *reply);

#endif
