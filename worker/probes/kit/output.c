#include "worker/probes/kit/output.h"

void output_start(struct output *output, size_t total) {
    /* Odd, so that it does not follow a row's length. */
    size_t stride = ((total + OUTPUT_MAX_VALUES - 1) / OUTPUT_MAX_VALUES) | 1;
    *output = (struct output){.stride = stride, .count = (total + stride - 1) / stride};
}

void output_add(struct output *output, enum element element, const void *values, size_t count) {
    size_t stride = output->stride, seen = output->seen;
    for (size_t i = (seen + stride - 1) / stride; i < output->count && i * stride < seen + count;
         i++)
        output->at[i] = element_get(element, values, i * stride - seen);
    output->seen += count;
}
