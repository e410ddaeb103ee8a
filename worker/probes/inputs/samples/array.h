/* One array of a sample file. */
#ifndef BATCHSWEEP_SAMPLES_ARRAY_H
#define BATCHSWEEP_SAMPLES_ARRAY_H

#include "worker/probes/kit/element.h"
#include "worker/probes/kit/reply.h"

enum {
    ARRAY_MAX_RANK = 32
};

/* The limit on an array that is read whole, such as a compressed one. */
#define ARRAY_MAX_BYTES ((size_t)4 << 30)

/* Row-major, in the host's byte order. Start from {0}, and free(owned) at the end. */
struct array {
    enum element element;
    size_t rank;
    int64_t dims[ARRAY_MAX_RANK];
    const void *data; /* points into `owned`, or into the mapped file */
    void *owned;
};

/* Sets the element from NumPy's letter for its kind (f, i, u or b) and its size in bytes. */
bool array_set_element(struct array *array, char kind, size_t size, struct reply *reply);

/* Its elements, and their size; SIZE_MAX if that overflows. */
size_t array_count(const struct array *array);
size_t array_bytes(const struct array *array);

/* Gives the array a buffer of its own, within ARRAY_MAX_BYTES. */
bool array_allocate(struct array *array, size_t bytes, struct reply *reply);

/* Where an element is if the array is stored column-major. */
size_t array_column_major_index(const struct array *array, size_t row_major);

/* Converts data that is big-endian, or column-major. */
bool array_normalise(struct array *array, bool big_endian, bool column_major, struct reply *reply);

#endif
