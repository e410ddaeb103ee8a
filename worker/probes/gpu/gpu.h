/* How a C probe opens a GPU, uses its memory and waits for it. The CUDA runtime is bound at
 * run time, so the ONNX probe builds without the toolkit and uses its provider's runtime. */
#ifndef BATCHSWEEP_GPU_GPU_H
#define BATCHSWEEP_GPU_GPU_H

#include "worker/probes/kit/reply.h"

/* Each is the same in CUDA 11, 12 and 13. */
#define GPU_CALLS(F)                                                                               \
    F(SetDevice, int)                                                                              \
    F(SetDeviceFlags, unsigned)                                                                    \
    F(DeviceGetAttribute, int *, int, int)                                                         \
    F(DeviceSynchronize, void)                                                                     \
    F(RuntimeGetVersion, int *)                                                                    \
    F(MemGetInfo, size_t *, size_t *)                                                              \
    F(Malloc, void **, size_t)                                                                     \
    F(Free, void *)                                                                                \
    F(MallocHost, void **, size_t)                                                                 \
    F(FreeHost, void *)                                                                            \
    F(MemcpyAsync, void *, const void *, size_t, int, void *)                                      \
    F(MemsetAsync, void *, int, size_t, void *)                                                    \
    F(StreamCreateWithFlags, void **, unsigned)                                                    \
    F(StreamSynchronize, void *)                                                                   \
    F(StreamDestroy, void *)                                                                       \
    F(EventCreate, void **)                                                                        \
    F(EventDestroy, void *)                                                                        \
    F(EventRecord, void *, void *)                                                                 \
    F(EventElapsedTime, float *, void *, void *)

#define GPU_MEMBER(name, ...) int (*name)(__VA_ARGS__); // NOLINT(bugprone-macro-parentheses)

enum gpu_memory {
    GPU_DEVICE,
    GPU_PINNED
};

/* The values of cudaMemcpyKind. */
enum gpu_direction {
    GPU_TO_DEVICE = 1,
    GPU_TO_HOST,
    GPU_WITHIN_DEVICE
};

/* Values of cudaDeviceAttr. */
enum gpu_attribute {
    GPU_L2_BYTES = 38,
    GPU_CAPABILITY_MAJOR = 75
};

/* Start from {0}, and close it after a failure too. Callers may read the ordinal and the stream. */
struct gpu {
    int ordinal;
    void *stream;
    GPU_CALLS(GPU_MEMBER)
    const char *(*GetErrorString)(int);
    bool only_stream;
    /* A caller may set these, to replace gpu_wait's blocking call. */
    bool (*wait)(void *context, struct reply *reply);
    void *wait_context;
};

/* The steps of opening, in order; a probe starts its libraries between them. With `only_stream` all
 * work goes to this stream. Otherwise a library may use others, and gpu_wait waits for them too. */
bool gpu_find(struct gpu *gpu, const char *id, struct reply *reply);
bool gpu_select(struct gpu *gpu, struct reply *reply);
bool gpu_create_stream(struct gpu *gpu, bool only_stream, struct reply *reply);
void gpu_close(struct gpu *gpu);

/* Puts a cudaError_t other than success in the reply, as `oom` or `failed`. */
bool gpu_check(const struct gpu *gpu, int error, const char *doing, struct reply *reply);
bool gpu_attribute(const struct gpu *gpu, enum gpu_attribute attribute, int *value,
                   struct reply *reply);
bool gpu_check_dtype(const struct gpu *gpu, const char *dtype, struct reply *reply);
bool gpu_report_version(const struct gpu *gpu, struct reply *reply);

/* NULL after a failure. Device memory is aligned to 256 bytes. Freeing accepts NULL. */
void *gpu_allocate(const struct gpu *gpu, enum gpu_memory memory, size_t bytes,
                   struct reply *reply);
void gpu_free(const struct gpu *gpu, enum gpu_memory memory, void *block);

/* These two only queue the work. */
bool gpu_copy(const struct gpu *gpu, void *to, const void *from, size_t bytes,
              enum gpu_direction direction, struct reply *reply);
bool gpu_fill(const struct gpu *gpu, void *to, int byte, size_t bytes, struct reply *reply);
bool gpu_wait(const struct gpu *gpu, struct reply *reply);

#endif
