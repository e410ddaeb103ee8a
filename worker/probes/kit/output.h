/* One item's outputs, thinned as the protocol says. */
#ifndef BATCHSWEEP_KIT_OUTPUT_H
#define BATCHSWEEP_KIT_OUTPUT_H

#include "worker/probes/kit/element.h"

enum {
    OUTPUT_MAX_VALUES = 256
};

/* at[i] is the item's value number i * stride. A backend that can gather those cheaply may fill
 * `at` itself after output_start. */
struct output {
    size_t stride, count;
    size_t seen; /* values that output_add has passed */
    double at[OUTPUT_MAX_VALUES];
};

/* Sets the stride and count for an item of `total` values. */
void output_start(struct output *output, size_t total);

/* Takes the item's next `count` values, and keeps those on the stride. */
void output_add(struct output *output, enum element element, const void *values, size_t count);

#endif
