/* cuBLAS and cuBLASLt on the probe's GPU: their handles, their workspace and their errors. */
#ifndef BATCHSWEEP_CUDA_BLAS_H
#define BATCHSWEEP_CUDA_BLAS_H

#include <cublasLt.h>
#include <cublas_v2.h>

#include "worker/probes/gpu/gpu.h"
#include "worker/probes/kit/probe.h"

enum {
    BLAS_WORKSPACE_BYTES = 32 << 20 /* NVIDIA's recommendation for Hopper and later */
};

/* Start from {0}, and close it after a failure too. */
struct blas {
    const struct gpu *gpu; /* borrowed */
    cublasHandle_t handle;
    cublasLtHandle_t lt;
    void *workspace;
};

bool blas_open(struct blas *blas, const struct gpu *gpu, struct reply *reply);
void blas_close(struct blas *blas);

/* Puts a status other than success in the reply, as `oom` or `failed`. */
bool blas_check(cublasStatus_t status, const char *doing, struct reply *reply);

/* A backend's `describe`: the versions of CUDA and cuBLAS. It needs no driver. */
bool blas_describe(const struct probe_backend *backend, struct reply *reply);

#endif
