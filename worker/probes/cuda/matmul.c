#include "worker/probes/cuda/matmul.h"

#include "worker/probes/kit/size.h"

/* Some of cuBLAS's kernels index with 32 bits, or put the batch or the rows' tiles on a grid axis
 * of 65,535. Pieces stay within those bounds, and keep the whole matrix's alignment. */
enum {
    MAX_ELEMENTS = INT32_MAX,
    MAX_PRODUCTS = 65535,
    MAX_ROWS = 1 << 20,
    ALIGNED_ITEMS = 256,
};

const struct matmul_types *matmul_types(enum element element) {
    static const float floats[] = {0, 1};
    static const double doubles[] = {0, 1};
    /* CUBLAS_COMPUTE_32F never uses TF32 in the default math mode. */
    static const struct matmul_types types[] = {
        [ELEMENT_FP32] = {CUDA_R_32F, CUDA_R_32F, CUBLAS_COMPUTE_32F, floats, floats + 1},
        [ELEMENT_TF32] = {CUDA_R_32F, CUDA_R_32F, CUBLAS_COMPUTE_32F_FAST_TF32, floats, floats + 1},
        [ELEMENT_FP16] = {CUDA_R_16F, CUDA_R_32F, CUBLAS_COMPUTE_32F, floats, floats + 1},
        [ELEMENT_BF16] = {CUDA_R_16BF, CUDA_R_32F, CUBLAS_COMPUTE_32F, floats, floats + 1},
        [ELEMENT_FP64] = {CUDA_R_64F, CUDA_R_64F, CUBLAS_COMPUTE_64F, doubles, doubles + 1},
    };
    return &types[element];
}

struct matmul matmul_plain(enum element element, size_t items, size_t m, size_t k, size_t n,
                           const char *a, const char *b, char *c) {
    return (struct matmul){element, items, m, k, n, .a_row = k, .a = a, .b = b, .c = c};
}

struct matmul matmul_piece(const struct matmul *whole, size_t first) {
    size_t a = whole->m * whole->a_row, c = whole->m * whole->n;
    size_t b = whole->shared_b ? 0 : whole->k * whole->n;
    size_t limit = size_min(MAX_ELEMENTS / a, MAX_ELEMENTS / c);
    limit = size_min(limit, b ? size_min(MAX_ELEMENTS / b, MAX_PRODUCTS) : MAX_ROWS / whole->m);
    struct matmul piece = *whole;
    piece.items = whole->items - first;
    if (piece.items > limit)
        piece.items = limit > ALIGNED_ITEMS ? limit - limit % ALIGNED_ITEMS : limit + (limit == 0);
    size_t size = element_size(whole->element);
    piece.a += first * a * size;
    piece.b += first * b * size;
    piece.c += first * c * size;
    return piece;
}

bool matmul_launch(const struct matmul *piece, const struct blas *blas, struct reply *reply) {
    const struct matmul_types *types = matmul_types(piece->element);
    long long m = piece->m, k = piece->k, n = piece->n, a_row = piece->a_row;
    return blas_check(cublasGemmStridedBatchedEx(
                          blas->handle, CUBLAS_OP_N, CUBLAS_OP_N, (int)n, (int)m, (int)k,
                          types->one, piece->b, types->data, (int)n, k * n, piece->a, types->data,
                          (int)a_row, m * a_row, types->zero, piece->c, types->data, (int)n, m * n,
                          (int)piece->items, types->compute, CUBLAS_GEMM_DEFAULT),
                      "multiplying", reply);
}
