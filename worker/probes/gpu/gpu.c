#include "worker/probes/gpu/gpu.h"

#include <dlfcn.h>

#include "worker/gpus/driver.h"
#include "worker/gpus/library.h"

/* From driver_types.h. */
enum {
    ERROR_MEMORY_ALLOCATION = 2,
    SCHEDULE_SPIN = 1,
    STREAM_NON_BLOCKING = 1,
};

static const int AMPERE = 8; /* the first compute capability with tf32 and bf16 */
/* More than any GPU has. The runtime may call larger sizes invalid, instead of out of memory. */
static const size_t MAX_ALLOCATION = (size_t)1 << 46;

bool gpu_check(const struct gpu *gpu, int error, const char *doing, struct reply *reply) {
    if (error)
        reply_record(reply, error == ERROR_MEMORY_ALLOCATION ? REPLY_OOM : REPLY_FAILED,
                     "%s: %s (CUDA error %d)", doing, gpu->GetErrorString(error), error);
    return !error;
}

bool gpu_find(struct gpu *gpu, const char *id, struct reply *reply) {
    return driver_find(id, &gpu->ordinal, &reply->error);
}

/* Prefers the runtime that the probe links (NULL), then one that a provider has loaded. */
static bool load_runtime(struct gpu *gpu, struct reply *reply) {
    const char *names[] = {NULL, "libcudart.so.13", "libcudart.so.12", "libcudart.so.11.0",
                           "libcudart.so"};
#define SYMBOL(name, ...) {"cuda" #name, &gpu->name, false},
    struct library_call calls[] = {GPU_CALLS(SYMBOL) SYMBOL(GetErrorString, int)};
    for (size_t i = 0, count = COUNT_OF(names); i < 2 * count; i++) {
        void *library = dlopen(names[i % count], RTLD_NOW | (i < count ? RTLD_NOLOAD : 0));
        if (library && dlsym(library, "cudaSetDevice"))
            return library_bind(library, "libcudart", calls, COUNT_OF(calls), &reply->error);
    }
    return reply_failed(reply, "libcudart.so was not found; put its folder in LD_LIBRARY_PATH");
}

bool gpu_select(struct gpu *gpu, struct reply *reply) {
    return load_runtime(gpu, reply) &&
           gpu_check(gpu, gpu->SetDevice(gpu->ordinal), "selecting the GPU", reply);
}

/* A waiting thread spins, since the time to wake it would be part of every sample. A library's
 * work on the default stream must be ordered with ours, so a shared stream is a blocking one. */
bool gpu_create_stream(struct gpu *gpu, bool only_stream, struct reply *reply) {
    unsigned flags = only_stream ? STREAM_NON_BLOCKING : 0;
    gpu->only_stream = only_stream;
    return gpu_check(gpu, gpu->SetDeviceFlags(SCHEDULE_SPIN), "setting how to wait", reply) &&
           gpu_check(gpu, gpu->StreamCreateWithFlags(&gpu->stream, flags), "creating a stream",
                     reply);
}

void gpu_close(struct gpu *gpu) {
    if (gpu->stream)
        gpu->StreamDestroy(gpu->stream);
}

bool gpu_attribute(const struct gpu *gpu, enum gpu_attribute attribute, int *value,
                   struct reply *reply) {
    return gpu_check(gpu, gpu->DeviceGetAttribute(value, (int)attribute, gpu->ordinal),
                     "reading the GPU's properties", reply);
}

/* An older GPU would silently compute tf32 as fp32. */
bool gpu_check_dtype(const struct gpu *gpu, const char *dtype, struct reply *reply) {
    int capability = 0;
    if (!gpu_attribute(gpu, GPU_CAPABILITY_MAJOR, &capability, reply))
        return false;
    return capability >= AMPERE || !(text_equal(dtype, "tf32") || text_equal(dtype, "bf16")) ||
           reply_unsupported(reply, "%s needs a GPU of compute capability 8.0 or more", dtype);
}

bool gpu_report_version(const struct gpu *gpu, struct reply *reply) {
    int version = 0;
    if (!gpu_check(gpu, gpu->RuntimeGetVersion(&version), "reading CUDA's version", reply))
        return false;
    reply_version(reply, "cuda", "%d.%d", version / 1000, version % 1000 / 10);
    return true;
}

void *gpu_allocate(const struct gpu *gpu, enum gpu_memory memory, size_t bytes,
                   struct reply *reply) {
    bool pinned = memory == GPU_PINNED;
    void *block = NULL;
    int error = ERROR_MEMORY_ALLOCATION;
    if (bytes <= MAX_ALLOCATION) /* an empty tensor needs an address too */
        error = (pinned ? gpu->MallocHost : gpu->Malloc)(&block, bytes ? bytes : 1);
    if (error == ERROR_MEMORY_ALLOCATION)
        reply_record(reply, REPLY_OOM, "out of memory: no room for %.1f MiB more of %s",
                     bytes / 0x1p20,
                     pinned ? "pinned memory (cudaMallocHost)" : "the GPU's memory");
    return gpu_check(gpu, error, "allocating memory", reply) ? block : NULL;
}

void gpu_free(const struct gpu *gpu, enum gpu_memory memory, void *block) {
    if (block)
        (memory == GPU_PINNED ? gpu->FreeHost : gpu->Free)(block);
}

bool gpu_copy(const struct gpu *gpu, void *to, const void *from, size_t bytes,
              enum gpu_direction direction, struct reply *reply) {
    int error = gpu->MemcpyAsync(to, from, bytes, (int)direction, gpu->stream);
    return gpu_check(gpu, error, "copying", reply);
}

bool gpu_fill(const struct gpu *gpu, void *to, int byte, size_t bytes, struct reply *reply) {
    return gpu_check(gpu, gpu->MemsetAsync(to, byte, bytes, gpu->stream), "filling memory", reply);
}

bool gpu_wait(const struct gpu *gpu, struct reply *reply) {
    if (gpu->wait)
        return gpu->wait(gpu->wait_context, reply);
    int error = gpu->only_stream ? gpu->StreamSynchronize(gpu->stream) : gpu->DeviceSynchronize();
    return gpu_check(gpu, error, "waiting for the GPU", reply);
}
