/* A double of libcublas. */
#include <stdio.h>
#include <stdlib.h>

#include "tests/doubles/cuda/gemm.h"
#include "tests/doubles/cuda/machine.h"
#include "tests/doubles/cuda/memory.h"
#include "tests/doubles/cuda/queue.h"

struct cublasContext {
    int ordinal;
    cudaStream_t stream;
    bool has_workspace;
    cublasMath_t math;
};

cublasStatus_t cublasCreate(cublasHandle_t *handle) {
    if (queue_may_block())
        return CUBLAS_STATUS_NOT_INITIALIZED;
    if (machine_fault("cublasCreate"))
        return CUBLAS_STATUS_ALLOC_FAILED;
    *handle = machine_new(sizeof **handle);
    (*handle)->ordinal = machine_ordinal();
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasDestroy(cublasHandle_t handle) {
    if (!handle)
        return CUBLAS_STATUS_NOT_INITIALIZED;
    free(handle);
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetMathMode(cublasHandle_t handle, cublasMath_t mode) {
    if (!handle)
        return CUBLAS_STATUS_NOT_INITIALIZED;
    handle->math = mode;
    return CUBLAS_STATUS_SUCCESS;
}

/* As documented, this also forgets the workspace. */
cublasStatus_t cublasSetStream(cublasHandle_t handle, cudaStream_t streamId) {
    if (!handle)
        return CUBLAS_STATUS_NOT_INITIALIZED;
    handle->stream = streamId;
    handle->has_workspace = false;
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetWorkspace(cublasHandle_t handle, void *workspace,
                                  size_t workspaceSizeInBytes) {
    if (!handle)
        return CUBLAS_STATUS_NOT_INITIALIZED;
    if ((uintptr_t)workspace % 256 || !place_bytes(PLACE_DEVICE, workspace, workspaceSizeInBytes))
        return CUBLAS_STATUS_INVALID_VALUE;
    handle->has_workspace = true;
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasGetProperty(libraryPropertyType type, int *value) {
    const int version[] = {CUBLAS_VER_MAJOR, CUBLAS_VER_MINOR, CUBLAS_VER_PATCH};
    if (type > PATCH_LEVEL)
        return CUBLAS_STATUS_INVALID_VALUE;
    *value = version[type];
    return CUBLAS_STATUS_SUCCESS;
}

const char *cublasGetStatusString(cublasStatus_t status) {
    static char text[64];
    snprintf(text, sizeof text, "the double's status %d", (int)status);
    return text;
}

cublasStatus_t cublasGemmStridedBatchedEx(cublasHandle_t handle, cublasOperation_t transa,
                                          cublasOperation_t transb, int m, int n, int k,
                                          const void *alpha, const void *A, cudaDataType Atype,
                                          int lda, long long strideA, const void *B,
                                          cudaDataType Btype, int ldb, long long strideB,
                                          const void *beta, void *C, cudaDataType Ctype, int ldc,
                                          long long strideC, int batchCount,
                                          cublasComputeType_t computeType, cublasGemmAlgo_t algo) {
    if (!handle)
        return CUBLAS_STATUS_NOT_INITIALIZED;
    if (handle->ordinal != machine_ordinal())
        machine_misuse("the cuBLAS handle is another device's");
    if (queue_of(handle->stream)->capturing && !handle->has_workspace)
        machine_misuse("without a workspace, cuBLAS adds allocations to a captured graph");
    if (!(handle->math & CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION))
        machine_misuse("in this math mode split-K may sum in 16 bits");
    if (transa != CUBLAS_OP_N || transb != CUBLAS_OP_N || Atype != Btype || Atype != Ctype ||
        algo != CUBLAS_GEMM_DEFAULT)
        return CUBLAS_STATUS_NOT_SUPPORTED;
    if (machine_fault("cublasGemmStridedBatchedEx"))
        return CUBLAS_STATUS_EXECUTION_FAILED;
    struct gemm gemm = {.type = Atype,
                        .compute = computeType,
                        .m = m,
                        .n = n,
                        .k = k,
                        .count = batchCount,
                        .a = {A, lda, strideA},
                        .b = {B, ldb, strideB},
                        .c = {C, ldc, strideC},
                        .d = {C, ldc, strideC}};
    return gemm_launch(gemm, alpha, beta, handle->stream);
}
