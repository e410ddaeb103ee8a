#include "worker/probes/cuda/nccl.h"

#include "common/util/memory.h"
#include "worker/gpus/library.h"

bool nccl_load(struct nccl *nccl, struct error *error) {
    struct library_call calls[] = {
        {"ncclGetVersion", &nccl->version, false},
        {"ncclGetErrorString", &nccl->error_text, false},
        {"ncclGetUniqueId", &nccl->make_id, false},
        {"ncclCommInitRank", &nccl->join, false},
        {"ncclAllReduce", &nccl->all_reduce, false},
        {"ncclCommAbort", &nccl->abort, false},
    };
    return library_load("libnccl.so.2", calls, COUNT_OF(calls), error) ||
           error_wrap(error, "NCCL is needed; install it, and put its folder in LD_LIBRARY_PATH");
}
