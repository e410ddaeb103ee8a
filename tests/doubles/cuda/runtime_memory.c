/* A double of libcudart: memory and copies. */
#include <stdlib.h>
#include <string.h>

#include "tests/doubles/cuda/machine.h"
#include "tests/doubles/cuda/memory.h"
#include "tests/doubles/cuda/queue.h"
#include "tests/doubles/cuda/shortcut.h"

static cudaError_t allocate(enum place place, void **address, size_t size) {
    cudaError_t error = queue_may_block();
    if (error)
        return error;
    *address = size ? place_allocate(place, size) : NULL;
    return *address || !size ? cudaSuccess : cudaErrorMemoryAllocation;
}

static cudaError_t release(enum place place, void *address) {
    cudaError_t error = queue_wait_all();
    shortcut_forget();
    if (address && !place_free(place, address))
        machine_misuse("freeing what is not allocated");
    return error;
}

cudaError_t cudaMalloc(void **devPtr, size_t size) {
    return machine_fault("cudaMalloc") ? cudaErrorMemoryAllocation
                                       : allocate(PLACE_DEVICE, devPtr, size);
}

cudaError_t cudaMallocHost(void **ptr, size_t size) {
    return allocate(PLACE_PINNED, ptr, size);
}

cudaError_t cudaFree(void *devPtr) {
    return release(PLACE_DEVICE, devPtr);
}

cudaError_t cudaFreeHost(void *ptr) {
    return release(PLACE_PINNED, ptr);
}

cudaError_t cudaMemGetInfo(size_t *free, size_t *total) {
    *total = machine_memory();
    *free = *total - place_used(PLACE_DEVICE);
    return queue_may_block();
}

struct copy {
    void *to;
    const void *from; /* NULL for a fill */
    enum place to_place, from_place;
    size_t size;
    int fill;
};

static bool run_copy(const void *arguments) {
    const struct copy *copy = arguments;
    char *to = place_bytes(copy->to_place, copy->to, copy->size);
    const char *from = place_bytes(copy->from_place, copy->from, copy->size);
    if (!to || (copy->from && !from))
        return false;
    if (from && from < to + copy->size && to < from + copy->size)
        machine_misuse("a copy's ends overlap");
    /* The host may write its own memory at any time, so only device copies can be skipped. */
    bool on_device = copy->to_place == PLACE_DEVICE && copy->from_place == PLACE_DEVICE;
    if (!from || !on_device || !shortcut_take((double)copy->size))
        shortcut_forget();
    else if (shortcut_repeats((struct shortcut_key){{(uintptr_t)to, (uintptr_t)from, copy->size}}))
        return true;
    if (from)
        memcpy(to, from, copy->size);
    else
        memset(to, copy->fill, copy->size);
    return true;
}

static bool fits(const struct copy *copy, enum cudaMemcpyKind kind) {
    bool to_device = kind == cudaMemcpyHostToDevice || kind == cudaMemcpyDeviceToDevice;
    bool from_device = kind == cudaMemcpyDeviceToHost || kind == cudaMemcpyDeviceToDevice;
    return (kind == cudaMemcpyDefault || (to_device == (copy->to_place == PLACE_DEVICE) &&
                                          from_device == (copy->from_place == PLACE_DEVICE))) &&
           place_bytes(copy->to_place, copy->to, copy->size) &&
           place_bytes(copy->from_place, copy->from, copy->size);
}

cudaError_t cudaMemcpyAsync(void *dst, const void *src, size_t count, enum cudaMemcpyKind kind,
                            cudaStream_t stream) {
    struct copy copy = {dst, src, place_of(dst), place_of(src), count, 0};
    if (count == 0)
        return cudaSuccess;
    if (!fits(&copy, kind))
        return cudaErrorInvalidValue;
    if (machine_fault("cudaMemcpyAsync"))
        return cudaErrorLaunchFailure;
    cudaError_t error = queue_add(stream, run_copy, &copy, sizeof copy);
    /* The runtime is done with pageable memory when the call returns. */
    bool pageable = copy.to_place == PLACE_PAGEABLE || copy.from_place == PLACE_PAGEABLE;
    return !error && pageable ? queue_wait(stream) : error;
}

cudaError_t cudaMemcpy(void *dst, const void *src, size_t count, enum cudaMemcpyKind kind) {
    cudaError_t error = cudaMemcpyAsync(dst, src, count, kind, NULL);
    bool on_device = place_of(dst) == PLACE_DEVICE && place_of(src) == PLACE_DEVICE;
    return error || on_device ? error : queue_wait(NULL);
}

cudaError_t cudaMemsetAsync(void *devPtr, int value, size_t count, cudaStream_t stream) {
    struct copy fill = {.to = devPtr, .to_place = PLACE_DEVICE, .size = count, .fill = value};
    if (!place_bytes(PLACE_DEVICE, devPtr, count) ||
        (count == (size_t)2 * MACHINE_L2_BYTES && machine_fault("l2_flush")))
        return cudaErrorInvalidValue;
    return queue_add(stream, run_copy, &fill, sizeof fill);
}

cudaError_t cudaMemset(void *devPtr, int value, size_t count) {
    return cudaMemsetAsync(devPtr, value, count, NULL);
}
