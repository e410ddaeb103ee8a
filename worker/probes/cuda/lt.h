/* One call of cuBLASLt, with its descriptors and its algorithm. */
#ifndef BATCHSWEEP_CUDA_LT_H
#define BATCHSWEEP_CUDA_LT_H

#include "worker/probes/cuda/matmul.h"

/* Owns its descriptors. Free it after a failure too. */
struct lt {
    struct matmul piece;
    cublasLtMatmulDesc_t operation;
    cublasLtMatrixLayout_t a, b, c;
    cublasLtMatmulAlgo_t algorithm;
    int offered, chosen; /* how many algorithms the heuristic gave, and which of them, from 0 */
};

/* Takes the heuristic's first choice or, with `tune`, runs its candidates and takes the fastest. */
bool lt_make(struct lt *lt, const struct matmul *piece, bool tune, const struct blas *blas,
             struct reply *reply);
void lt_free(struct lt *lt);

bool lt_launch(const struct lt *lt, const struct blas *blas, struct reply *reply);

#endif
