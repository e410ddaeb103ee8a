/* A matrix product over a batch, through cuBLAS or cuBLASLt. It borrows its matrices. */
#ifndef BATCHSWEEP_CUDA_MATMUL_H
#define BATCHSWEEP_CUDA_MATMUL_H

#include "worker/probes/cuda/blas.h"
#include "worker/probes/kit/element.h"

/* For each item, c [m,n] = a [m,k] x b [k,n], all row-major. cuBLAS is column-major, so it is asked
 * for the transpose, b' x a', which is the same memory. */
struct matmul {
    enum element element;
    size_t items, m, k, n;
    size_t a_row; /* elements from one row of `a` to the next */
    const char *a, *b;
    char *c;
    /* Only cuBLASLt has the rest. */
    bool shared_b;    /* one `b` serves all items, whose rows then make one tall product */
    bool accumulate;  /* adds to what `c` holds */
    const void *bias; /* n values, or NULL */
    bool relu;
};

/* cuBLAS's constants for an element type. */
struct matmul_types {
    cudaDataType data, scale;
    cublasComputeType_t compute;
    const void *zero, *one; /* of the scale's type */
};

const struct matmul_types *matmul_types(enum element element);

/* A product with packed rows and none of cuBLASLt's features. */
struct matmul matmul_plain(enum element element, size_t items, size_t m, size_t k, size_t n,
                           const char *a, const char *b, char *c);

/* The largest part of the batch, from item `first` on, that one call can safely take. */
struct matmul matmul_piece(const struct matmul *whole, size_t first);

/* Queues a piece through cuBLAS's own choice of kernel. */
bool matmul_launch(const struct matmul *piece, const struct blas *blas, struct reply *reply);

#endif
