/* The part of NCCL 2 that the probe uses, declared as NVIDIA's nccl.h has it, so that NCCL is not
 * needed to build. Each call returns 0 for success; a communicator is an opaque pointer. */
#ifndef BATCHSWEEP_CUDA_NCCL_H
#define BATCHSWEEP_CUDA_NCCL_H

#include <cuda_runtime_api.h>

#include "common/util/error.h"

enum {
    NCCL_SUM = 0,
    NCCL_FP16 = 6,
    NCCL_FP32 = 7,
    NCCL_FP64 = 8,
    NCCL_BF16 = 9,
};

struct nccl_id {
    unsigned char bytes[128];
};

struct nccl {
    int (*version)(int *code);
    const char *(*error_text)(int result);
    int (*make_id)(struct nccl_id *id);
    int (*join)(void **communicator, int size, struct nccl_id id, int rank);
    int (*all_reduce)(const void *from, void *to, size_t count, int type, int operation,
                      void *communicator, cudaStream_t stream);
    int (*abort)(void *communicator);
};

bool nccl_load(struct nccl *nccl, struct error *error);

#endif
