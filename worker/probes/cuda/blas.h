/* The probe's one GPU: its stream, its libraries' handles and its memory. */
#ifndef BATCHSWEEP_CUDA_BLAS_H
#define BATCHSWEEP_CUDA_BLAS_H

#include <cublasLt.h>
#include <cublas_v2.h>
#include <cuda_runtime_api.h>

#include "common/util/memory.h"
#include "worker/probes/kit/reply.h"

enum {
    GPU_WORKSPACE_BYTES = 32 << 20 /* what NVIDIA recommends for Hopper and later */
};

/* Start from {0}; gpu_close accepts one that is only partly open. All work goes to `stream`. */
struct gpu {
    int ordinal;
    cudaStream_t stream;
    cublasHandle_t blas;
    cublasLtHandle_t lt;
    void *workspace;
};

/* Allocations that are freed together. Start from {0}. */
struct pool {
    VEC(void *) device, pinned;
};

/* Each turns a failure into the reply's; running out of memory is `oom`. */
bool gpu_cuda_ok(cudaError_t error, const char *doing, struct reply *reply);
bool gpu_blas_ok(cublasStatus_t status, const char *doing, struct reply *reply);

/* Adds the libraries' versions. It needs no driver. */
void gpu_describe(struct reply *reply);

bool gpu_open(struct gpu *gpu, const char *id, struct reply *reply);
void gpu_close(struct gpu *gpu);

bool gpu_attribute(const struct gpu *gpu, enum cudaDeviceAttr attribute, int *value,
                   struct reply *reply);

/* Queues a copy or a fill; gpu_wait returns when all that is queued is done. */
bool gpu_copy(const struct gpu *gpu, void *to, const void *from, size_t bytes,
              enum cudaMemcpyKind kind, struct reply *reply);
bool gpu_fill(const struct gpu *gpu, void *to, int byte, size_t bytes, struct reply *reply);
bool gpu_wait(const struct gpu *gpu, struct reply *reply);

/* NULL after a failure. Device memory is aligned to 256 bytes. */
void *pool_device(struct pool *pool, size_t bytes, struct reply *reply);
void *pool_pinned(struct pool *pool, size_t bytes, struct reply *reply);
void pool_free(struct pool *pool);

#endif
