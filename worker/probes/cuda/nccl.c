#include "worker/probes/cuda/nccl.h"

#include "common/util/memory.h"
#include "worker/gpus/library.h"

static const struct library_call calls[] = {
    {"ncclGetVersion", offsetof(struct nccl, version), false},
    {"ncclGetErrorString", offsetof(struct nccl, error_text), false},
    {"ncclGetUniqueId", offsetof(struct nccl, make_id), false},
    {"ncclCommInitRank", offsetof(struct nccl, join), false},
    {"ncclAllReduce", offsetof(struct nccl, all_reduce), false},
    {"ncclCommAbort", offsetof(struct nccl, abort), false},
};

bool nccl_load(struct nccl *nccl, struct error *error) {
    return library_load("libnccl.so.2", calls, COUNT_OF(calls), nccl, error) ||
           error_wrap(error, "NCCL is needed; install it, and put its folder in LD_LIBRARY_PATH");
}
