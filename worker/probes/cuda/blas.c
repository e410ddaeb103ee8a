#include "worker/probes/cuda/blas.h"

#include "worker/gpus/driver.h"

/* Beyond any card, and short of sizes that the runtime rejects as invalid. */
static const size_t LARGEST_ALLOCATION = (size_t)1 << 46;

bool gpu_cuda_ok(cudaError_t error, const char *doing, struct reply *reply) {
    if (error == cudaSuccess)
        return true;
    reply_record(reply, error == cudaErrorMemoryAllocation ? REPLY_OOM : REPLY_FAILED,
                 "%s: %s (CUDA error %d)", doing, cudaGetErrorString(error), (int)error);
    return false;
}

bool gpu_blas_ok(cublasStatus_t status, const char *doing, struct reply *reply) {
    if (status == CUBLAS_STATUS_SUCCESS)
        return true;
    /* cuBLAS loads a kernel at its first use, and has no one status for finding no room for it. */
    size_t spare = 0, total = 0;
    bool full =
        (status == CUBLAS_STATUS_EXECUTION_FAILED || status == CUBLAS_STATUS_INTERNAL_ERROR ||
         status == CUBLAS_STATUS_NOT_INITIALIZED) &&
        cudaMemGetInfo(&spare, &total) == cudaSuccess && spare < GPU_WORKSPACE_BYTES;
    reply_record(reply, full || status == CUBLAS_STATUS_ALLOC_FAILED ? REPLY_OOM : REPLY_FAILED,
                 "%s: %s (cuBLAS status %d)%s", doing, cublasGetStatusString(status), (int)status,
                 full ? ", with the GPU's memory full" : "");
    return false;
}

void gpu_describe(struct reply *reply) {
    int cuda = 0, major = 0, minor = 0, patch = 0;
    if (cudaRuntimeGetVersion(&cuda) != cudaSuccess)
        cuda = CUDART_VERSION;
    cublasGetProperty(MAJOR_VERSION, &major);
    cublasGetProperty(MINOR_VERSION, &minor);
    cublasGetProperty(PATCH_LEVEL, &patch);
    reply_version(reply, "cuda", "%d.%d", cuda / 1000, cuda % 1000 / 10);
    reply_version(reply, "cublas", "%d.%d.%d", major, minor, patch);
}

bool gpu_open(struct gpu *gpu, const char *id, struct reply *reply) {
    /* It would overrule the dtype. */
    unsetenv("NVIDIA_TF32_OVERRIDE");
    /* A waiting thread spins, since waking it would be part of every sample. Setting the stream
     * resets the workspace, so that comes last. */
    return driver_find(id, &gpu->ordinal, &reply->error) &&
           gpu_cuda_ok(cudaSetDevice(gpu->ordinal), "selecting the GPU", reply) &&
           gpu_cuda_ok(cudaSetDeviceFlags(cudaDeviceScheduleSpin), "setting how to wait", reply) &&
           gpu_cuda_ok(cudaStreamCreateWithFlags(&gpu->stream, cudaStreamNonBlocking),
                       "creating a stream", reply) &&
           gpu_cuda_ok(cudaMalloc(&gpu->workspace, GPU_WORKSPACE_BYTES),
                       "allocating cuBLAS's workspace", reply) &&
           gpu_blas_ok(cublasCreate(&gpu->blas), "starting cuBLAS", reply) &&
           gpu_blas_ok(cublasLtCreate(&gpu->lt), "starting cuBLASLt", reply) &&
           gpu_blas_ok(cublasSetStream(gpu->blas, gpu->stream), "setting the stream", reply) &&
           gpu_blas_ok(cublasSetWorkspace(gpu->blas, gpu->workspace, GPU_WORKSPACE_BYTES),
                       "setting the workspace", reply);
}

void gpu_close(struct gpu *gpu) {
    if (gpu->lt)
        cublasLtDestroy(gpu->lt);
    if (gpu->blas)
        cublasDestroy(gpu->blas);
    if (gpu->workspace)
        cudaFree(gpu->workspace);
    if (gpu->stream)
        cudaStreamDestroy(gpu->stream);
}

bool gpu_attribute(const struct gpu *gpu, enum cudaDeviceAttr attribute, int *value,
                   struct reply *reply) {
    return gpu_cuda_ok(cudaDeviceGetAttribute(value, attribute, gpu->ordinal),
                       "reading the GPU's properties", reply);
}

bool gpu_copy(const struct gpu *gpu, void *to, const void *from, size_t bytes,
              enum cudaMemcpyKind kind, struct reply *reply) {
    return gpu_cuda_ok(cudaMemcpyAsync(to, from, bytes, kind, gpu->stream), "copying", reply);
}

bool gpu_fill(const struct gpu *gpu, void *to, int byte, size_t bytes, struct reply *reply) {
    return gpu_cuda_ok(cudaMemsetAsync(to, byte, bytes, gpu->stream), "filling memory", reply);
}

bool gpu_wait(const struct gpu *gpu, struct reply *reply) {
    return gpu_cuda_ok(cudaStreamSynchronize(gpu->stream), "waiting for the GPU", reply);
}

static void *allocate(cudaError_t (*allocator)(void **, size_t), const char *what, size_t bytes,
                      struct reply *reply) {
    void *block = NULL;
    cudaError_t error =
        bytes > LARGEST_ALLOCATION ? cudaErrorMemoryAllocation : allocator(&block, bytes);
    if (error == cudaErrorMemoryAllocation)
        reply_record(reply, REPLY_OOM, "no room for %.1f MiB more of %s", bytes / 0x1p20, what);
    return gpu_cuda_ok(error, "allocating memory", reply) ? block : NULL;
}

void *pool_device(struct pool *pool, size_t bytes, struct reply *reply) {
    void *block = allocate(cudaMalloc, "the GPU's memory", bytes, reply);
    if (block)
        vec_push(&pool->device, block);
    return block;
}

void *pool_pinned(struct pool *pool, size_t bytes, struct reply *reply) {
    void *block = allocate(cudaMallocHost, "pinned host memory", bytes, reply);
    if (block)
        vec_push(&pool->pinned, block);
    return block;
}

void pool_free(struct pool *pool) {
    for (size_t i = 0; i < pool->device.count; i++)
        cudaFree(pool->device.at[i]);
    for (size_t i = 0; i < pool->pinned.count; i++)
        cudaFreeHost(pool->pinned.at[i]);
    free((void *)pool->device.at);
    free((void *)pool->pinned.at);
    *pool = (struct pool){0};
}
