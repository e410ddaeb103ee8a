#include "worker/probes/cuda/tensor.h"

enum {
    CHUNK_ELEMENTS = 1 << 20,
    SPAN_ELEMENTS = 1 << 14,
};

/* The arguments of tensor_block; tensor_batch has a stride of 0. */
struct source {
    struct stream stream;
    size_t first, stride;
};

void *pool_allocate(struct pool *pool, enum gpu_memory memory, size_t bytes, struct reply *reply) {
    void *block = gpu_allocate(pool->gpu, memory, bytes, reply);
    if (block)
        vec_push(&pool->blocks[memory], block);
    return block;
}

void pool_free(struct pool *pool) {
    for (enum gpu_memory memory = GPU_DEVICE; memory <= GPU_PINNED; memory++) {
        for (size_t i = 0; i < pool->blocks[memory].count; i++)
            gpu_free(pool->gpu, memory, pool->blocks[memory].at[i]);
        free((void *)pool->blocks[memory].at);
    }
    *pool = (struct pool){.gpu = pool->gpu};
}

static bool allocate(struct tensor *tensor, struct pool *pool, struct reply *reply) {
    tensor->data = pool_allocate(pool, GPU_DEVICE, tensor_bytes(tensor), reply);
    return tensor->data != NULL;
}

static void generate(const struct tensor *tensor, const struct source *source, size_t first,
                     size_t count, char *out) {
    if (!source->stride) {
        generator_fill_batch(source->stream, tensor->element, tensor->items, tensor->width, first,
                             count, out);
        return;
    }
    for (size_t done = 0, length; done < count; done += length) {
        size_t row = (first + done) / tensor->width, column = (first + done) % tensor->width;
        length = size_min(tensor->width - column, count - done);
        generator_fill(source->stream, tensor->element,
                       source->first + row * source->stride + column, length,
                       out + done * element_size(tensor->element));
    }
}

/* A copy from pageable memory has read its source when it returns, so the chunk can be reused. */
static bool upload(const struct tensor *tensor, const struct source *source, size_t first_item,
                   size_t items, const struct gpu *gpu, struct reply *reply) {
    size_t size = element_size(tensor->element), end = (first_item + items) * tensor->width;
    char *chunk = size_allocate(size_min(items * tensor->width, CHUNK_ELEMENTS) * size, reply);
    bool ok = chunk != NULL;
    for (size_t first = first_item * tensor->width; ok && first < end; first += CHUNK_ELEMENTS) {
        size_t count = size_min(end - first, CHUNK_ELEMENTS);
        generate(tensor, source, first, count, chunk);
        ok = gpu_copy(gpu, tensor->data + first * size, chunk, count * size, GPU_TO_DEVICE, reply);
    }
    ok = ok && gpu_wait(gpu, reply);
    free(chunk);
    return ok;
}

bool tensor_blank(struct tensor *tensor, struct pool *pool, struct reply *reply) {
    return allocate(tensor, pool, reply) &&
           gpu_fill(pool->gpu, tensor->data, 0xFF, tensor_bytes(tensor), reply);
}

/* Between the first and the last position the items repeat, so the GPU copies most of them. */
bool tensor_batch(struct tensor *tensor, struct stream stream, struct pool *pool,
                  struct reply *reply) {
    const struct gpu *gpu = pool->gpu;
    struct source source = {.stream = stream};
    size_t uploaded = size_min(tensor->items, 1 + GENERATOR_ITEMS);
    if (!allocate(tensor, pool, reply) || !upload(tensor, &source, 0, uploaded, gpu, reply))
        return false;
    if (uploaded == tensor->items)
        return true;
    size_t item_bytes = tensor_item_bytes(tensor), middle = tensor->items - 2;
    char *start = tensor->data + item_bytes;
    for (size_t done = GENERATOR_ITEMS; done < middle; done *= 2)
        if (!gpu_copy(gpu, start + done * item_bytes, start,
                      size_min(done, middle - done) * item_bytes, GPU_WITHIN_DEVICE, reply))
            return false;
    return upload(tensor, &source, tensor->items - 1, 1, gpu, reply);
}

bool tensor_block(struct tensor *tensor, struct stream stream, size_t first, size_t stride,
                  struct pool *pool, struct reply *reply) {
    return allocate(tensor, pool, reply) && upload(tensor, &(struct source){stream, first, stride},
                                                   0, tensor->items, pool->gpu, reply);
}

bool tensor_read(const struct tensor *tensor, size_t first, size_t count, void *values,
                 const struct gpu *gpu, struct reply *reply) {
    size_t size = element_size(tensor->element);
    return gpu_copy(gpu, values, tensor->data + first * size, count * size, GPU_TO_HOST, reply) &&
           gpu_wait(gpu, reply);
}

/* Values that lie close together are fetched in one copy, and those far apart one by one. */
bool tensor_output(const struct tensor *tensor, size_t position, struct output *output,
                   const struct gpu *gpu, struct reply *reply) {
    double span[SPAN_ELEMENTS];
    output_start(output, tensor->width);
    size_t stride = output->stride, group = (SPAN_ELEMENTS - 1) / stride + 1;
    for (size_t done = 0; done < output->count; done += group) {
        size_t count = size_min(group, output->count - done);
        if (!tensor_read(tensor, position * tensor->width + done * stride, (count - 1) * stride + 1,
                         span, gpu, reply))
            return false;
        for (size_t i = 0; i < count; i++)
            output->at[done + i] = element_get(tensor->element, span, i * stride);
    }
    return true;
}
