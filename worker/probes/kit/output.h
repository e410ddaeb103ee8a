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
void output_start(struct output *output, size_t total);

#endif
