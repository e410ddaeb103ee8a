/* A libcublas that computes nothing. */
#include "tests/doubles/idle_cuda/idle.h"

MAY_FAIL(cublasCreate_v2)
MAY_FAIL(cublasSgemm_v2)
DOES_NOTHING(cublasDestroy_v2)
DOES_NOTHING(cublasDgeam)
DOES_NOTHING(cublasDgemmBatched)
DOES_NOTHING(cublasDgemmStridedBatched)
DOES_NOTHING(cublasDgemm_v2)
DOES_NOTHING(cublasDgetrfBatched)
DOES_NOTHING(cublasDgetriBatched)
DOES_NOTHING(cublasGemmBatchedEx)
DOES_NOTHING(cublasGemmEx)
DOES_NOTHING(cublasGemmStridedBatchedEx)
DOES_NOTHING(cublasGetMathMode)
DOES_NOTHING(cublasScopy_v2)
DOES_NOTHING(cublasSetMathMode)
DOES_NOTHING(cublasSetStream_v2)
DOES_NOTHING(cublasSgeam)
DOES_NOTHING(cublasSgemmBatched)
DOES_NOTHING(cublasSgemmStridedBatched)
DOES_NOTHING(cublasSgetrfBatched)
DOES_NOTHING(cublasSgetriBatched)
DOES_NOTHING(cublasSscal_v2)
UNUSED(cublasGetStatusName)

int cublasGetProperty(int type, int *value);
int cublasGetProperty(int type, int *value) {
    *value = type ? 0 : 13;
    return 0;
}

/* The real library's words. */
const char *cublasGetStatusString(int status);
const char *cublasGetStatusString(int status) {
    return status == 3    ? "the resource allocation failed"
           : status == 13 ? "the function failed to launch on the GPU"
                          : "the library was not initialized";
}
