/* Builds an array of strings, whose elements point to UTF-8 text further on in its own buffer. */
#ifndef BATCHSWEEP_SAMPLES_STRING_ARRAY_H
#define BATCHSWEEP_SAMPLES_STRING_ARRAY_H

#include "worker/probes/inputs/samples/array.h"

/* How a file stores strings of one width, padded with NULs. */
struct string_layout {
    size_t width; /* in bytes */
    bool is_utf32, big_endian, column_major;
};

/* Each replaces the array's data, which holds such strings or else pointers to C strings. */
bool string_array_from_padded(struct array *array, struct string_layout layout,
                              struct reply *reply);
bool string_array_from_pointers(struct array *array, struct reply *reply);

#endif
