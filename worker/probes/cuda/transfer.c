#include "worker/probes/cuda/transfer.h"

/* Large enough that starting a copy costs nothing beside it, and that no CPU's cache holds it. */
static const size_t WINDOW_BYTES = (size_t)512 << 20;

/* The window holds the first item, whole rounds of the items that repeat after it, and the last. */
bool transfer_add_input(struct plan *plan, const struct tensor *tensor, struct pool *pool,
                        struct reply *reply) {
    const struct gpu *gpu = plan->gpu;
    size_t item = tensor_item_bytes(tensor), last = tensor_bytes(tensor) - item;
    size_t round = size_times(item, GENERATOR_ITEMS);
    size_t middle = round < WINDOW_BYTES ? WINDOW_BYTES - WINDOW_BYTES % round : round;
    size_t head = size_min(last, size_plus(item, middle));
    char *window = pool_pinned(pool, head + item, reply), *data = tensor->data;
    if (!window || !gpu_copy(gpu, window, data, head, cudaMemcpyDeviceToHost, reply) ||
        !gpu_copy(gpu, window + head, data + last, item, cudaMemcpyDeviceToHost, reply) ||
        !gpu_fill(gpu, data, 0xFF, last + item, reply))
        return false;
    plan_add_copy(plan, data, window, head == last ? head + item : head, cudaMemcpyHostToDevice);
    for (size_t done = head; done < last; done += middle)
        plan_add_copy(plan, data + done, window + item, size_min(middle, last - done),
                      cudaMemcpyHostToDevice);
    if (head < last)
        plan_add_copy(plan, data + last, window + head, item, cudaMemcpyHostToDevice);
    return true;
}

const char *transfer_add_output(struct plan *plan, const struct tensor *tensor, struct pool *pool,
                                struct reply *reply) {
    size_t bytes = tensor_bytes(tensor);
    char *window = pool_pinned(pool, size_min(bytes, WINDOW_BYTES), reply);
    if (!window)
        return NULL;
    for (size_t done = 0; done < bytes; done += WINDOW_BYTES)
        plan_add_copy(plan, window, tensor->data + done, size_min(WINDOW_BYTES, bytes - done),
                      cudaMemcpyDeviceToHost);
    return window + (bytes - 1) % WINDOW_BYTES;
}
