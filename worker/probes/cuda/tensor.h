/* Tensors on the GPU. They are built and read in chunks, so the host's memory is never the limit.
 * The pool that is given owns each one's memory. */
#ifndef BATCHSWEEP_CUDA_TENSOR_H
#define BATCHSWEEP_CUDA_TENSOR_H

#include "worker/probes/cuda/blas.h"
#include "worker/probes/inputs/generator.h"
#include "worker/probes/kit/output.h"
#include "worker/probes/kit/size.h"

/* Row-major [items, width]. Set all but `data`, then call one of the three builders. */
struct tensor {
    enum element element;
    size_t items, width;
    char *data;
};

static inline size_t tensor_item_bytes(const struct tensor *tensor) {
    return size_times(tensor->width, element_size(tensor->element));
}

static inline size_t tensor_bytes(const struct tensor *tensor) {
    return size_times(tensor->items, tensor_item_bytes(tensor));
}

/* NaNs, so that what an earlier batch left in the same memory cannot pass for a result. */
bool tensor_blank(struct tensor *tensor, const struct gpu *gpu, struct pool *pool,
                  struct reply *reply);

/* A batch of the stream's items, in the generator's order. */
bool tensor_batch(struct tensor *tensor, struct stream stream, const struct gpu *gpu,
                  struct pool *pool, struct reply *reply);

/* A block of a larger matrix: row r holds the stream from index first + r * stride on. */
bool tensor_block(struct tensor *tensor, struct stream stream, size_t first, size_t stride,
                  const struct gpu *gpu, struct pool *pool, struct reply *reply);

/* Copies `count` elements, from `first` on, to the host, and waits for them. */
bool tensor_read(const struct tensor *tensor, size_t first, size_t count, void *values,
                 const struct gpu *gpu, struct reply *reply);

/* One item's values, thinned. */
bool tensor_output(const struct tensor *tensor, size_t position, struct output *output,
                   const struct gpu *gpu, struct reply *reply);

#endif
