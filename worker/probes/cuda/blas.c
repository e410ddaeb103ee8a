#include "worker/probes/cuda/blas.h"

#include <cuda_runtime_api.h>

bool blas_check(cublasStatus_t status, const char *doing, struct reply *reply) {
    if (status == CUBLAS_STATUS_SUCCESS)
        return true;
    /* cuBLAS loads a kernel at first use, and reports a lack of memory for it in several ways. */
    size_t spare = 0, total = 0;
    bool full =
        (status == CUBLAS_STATUS_EXECUTION_FAILED || status == CUBLAS_STATUS_INTERNAL_ERROR ||
         status == CUBLAS_STATUS_NOT_INITIALIZED) &&
        cudaMemGetInfo(&spare, &total) == cudaSuccess && spare < BLAS_WORKSPACE_BYTES;
    reply_record(reply, full || status == CUBLAS_STATUS_ALLOC_FAILED ? REPLY_OOM : REPLY_FAILED,
                 "%s: %s (cuBLAS status %d)%s", doing, cublasGetStatusString(status), (int)status,
                 full ? ", with the GPU's memory full" : "");
    return false;
}

bool blas_describe(const struct probe_backend *backend, struct reply *reply) {
    (void)backend;
    int cuda = 0, major = 0, minor = 0, patch = 0;
    if (cudaRuntimeGetVersion(&cuda) != cudaSuccess)
        cuda = CUDART_VERSION;
    cublasGetProperty(MAJOR_VERSION, &major);
    cublasGetProperty(MINOR_VERSION, &minor);
    cublasGetProperty(PATCH_LEVEL, &patch);
    reply_version(reply, "cuda", "%d.%d", cuda / 1000, cuda % 1000 / 10);
    reply_version(reply, "cublas", "%d.%d.%d", major, minor, patch);
    return true;
}

/* Setting the stream resets the workspace, so the workspace is set last. */
bool blas_open(struct blas *blas, const struct gpu *gpu, struct reply *reply) {
    blas->gpu = gpu;
    blas->workspace = gpu_allocate(gpu, GPU_DEVICE, BLAS_WORKSPACE_BYTES, reply);
    return blas->workspace && blas_check(cublasCreate(&blas->handle), "starting cuBLAS", reply) &&
           blas_check(cublasLtCreate(&blas->lt), "starting cuBLASLt", reply) &&
           blas_check(
               cublasSetMathMode(blas->handle, CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION),
               "setting the math mode", reply) &&
           blas_check(cublasSetStream(blas->handle, gpu->stream), "setting the stream", reply) &&
           blas_check(cublasSetWorkspace(blas->handle, blas->workspace, BLAS_WORKSPACE_BYTES),
                      "setting the workspace", reply);
}

void blas_close(struct blas *blas) {
    if (blas->lt)
        cublasLtDestroy(blas->lt);
    if (blas->handle)
        cublasDestroy(blas->handle);
    gpu_free(blas->gpu, GPU_DEVICE, blas->workspace);
}
