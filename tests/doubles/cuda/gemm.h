/* The product behind the cuBLAS and cuBLASLt doubles: D = relu(alpha A B + beta C + bias), with
 * column-major matrices, none transposed, and a bias for each row. */
#ifndef BATCHSWEEP_DOUBLES_GEMM_H
#define BATCHSWEEP_DOUBLES_GEMM_H

#include <cublas_v2.h>
#include <stdbool.h>
#include <stdint.h>

struct gemm_matrix {
    const void *address;
    int64_t leading, stride;
};

struct gemm {
    cudaDataType type;
    cublasComputeType_t compute;
    int64_t m, n, k, count;
    struct gemm_matrix a, b, c, d;
    const void *bias; /* may be NULL */
    bool relu;
    double alpha, beta; /* set by gemm_launch */
};

/* The type of alpha and beta. */
cudaDataType gemm_scale_type(cublasComputeType_t compute);

/* Checks the types and the sizes. */
cublasStatus_t gemm_check(const struct gemm *gemm);

/* Alpha and beta are on the host, and are read at once. */
cublasStatus_t gemm_launch(struct gemm gemm, const void *alpha, const void *beta,
                           cudaStream_t stream);

#endif
