/* One item's outputs, subsampled as docs/probes.md describes. */
#ifndef BATCHSWEEP_KIT_OUTPUT_H
#define BATCHSWEEP_KIT_OUTPUT_H

#include <stddef.h>

enum {
    OUTPUT_MAX_VALUES = 256
};

/* at[i] is the item's value number i * stride. */
struct output {
    size_t stride, count;
    double at[OUTPUT_MAX_VALUES];
};

/* Sets the stride and count for an item of `total` values. The caller then fills `at`. */
static inline void output_start(struct output *output, size_t total) {
    /* Odd, because an even stride would often pick the same columns in every row. */
    size_t stride = ((total + OUTPUT_MAX_VALUES - 1) / OUTPUT_MAX_VALUES) | 1;
    *output = (struct output){.stride = stride, .count = (total + stride - 1) / stride};
}

#endif
