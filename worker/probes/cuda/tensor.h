/* Tensors on the GPU, and the pools that own their memory. Tensors are built and read in chunks, so
 * the host's memory never limits a batch. */
#ifndef BATCHSWEEP_CUDA_TENSOR_H
#define BATCHSWEEP_CUDA_TENSOR_H

#include "common/util/memory.h"
#include "worker/probes/gpu/gpu.h"
#include "worker/probes/inputs/generator.h"
#include "worker/probes/kit/output.h"
#include "worker/probes/kit/size.h"

/* Allocations that are freed together. Start from {.gpu = ...}. */
struct pool {
    const struct gpu *gpu;
    VEC(void *) blocks[2]; /* by enum gpu_memory */
};

void *pool_allocate(struct pool *pool, enum gpu_memory memory, size_t bytes, struct reply *reply);
void pool_free(struct pool *pool);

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

/* All NaN, so that an earlier batch's values in the same memory cannot pass the check. */
bool tensor_blank(struct tensor *tensor, struct pool *pool, struct reply *reply);

/* A batch of the stream's items, in the generator's order. */
bool tensor_batch(struct tensor *tensor, struct stream stream, struct pool *pool,
                  struct reply *reply);

/* A block of a larger matrix: row r holds the stream from index first + r * stride on. */
bool tensor_block(struct tensor *tensor, struct stream stream, size_t first, size_t stride,
                  struct pool *pool, struct reply *reply);

/* Copies `count` elements, from `first` on, to the host, and waits for them. */
bool tensor_read(const struct tensor *tensor, size_t first, size_t count, void *values,
                 const struct gpu *gpu, struct reply *reply);

/* One item's values, subsampled. */
bool tensor_output(const struct tensor *tensor, size_t position, struct output *output,
                   const struct gpu *gpu, struct reply *reply);

#endif
