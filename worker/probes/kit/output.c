#include "worker/probes/kit/output.h"

void output_start(struct output *output, size_t total) {
    /* Odd, because an even stride would often pick the same columns in every row. */
    size_t stride = ((total + OUTPUT_MAX_VALUES - 1) / OUTPUT_MAX_VALUES) | 1;
    *output = (struct output){.stride = stride, .count = (total + stride - 1) / stride};
}
