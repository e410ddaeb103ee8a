/* NCCL 2, loaded at run time and declared as in NVIDIA's nccl.h, so that the build does not need
 * it. NCCL reports its transports, and why it failed, only in its log, so this reads that too. */
#ifndef BATCHSWEEP_CUDA_NCCL_H
#define BATCHSWEEP_CUDA_NCCL_H

#include <stdio.h>

#include "worker/probes/kit/reply.h"

enum {
    NCCL_SUM = 0,
    NCCL_FP16 = 6,
    NCCL_FP32 = 7,
    NCCL_FP64 = 8,
    NCCL_BF16 = 9,
    NCCL_REMOTE_ERROR = 6, /* a peer has exited, or the network has failed */
};

struct nccl_id {
    unsigned char bytes[128];
};

/* Start from {0}. Each call returns 0 for success; communicators and streams are opaque. */
struct nccl {
    int (*version)(int *code);
    const char *(*error_text)(int result);
    int (*make_id)(struct nccl_id *id);
    int (*join)(void **communicator, int size, struct nccl_id id, int rank);
    int (*all_reduce)(const void *from, void *to, size_t count, int type, int operation,
                      void *communicator, void *stream);
    int (*async_error)(void *communicator, int *result);
    const char *(*last_warning)(void *communicator); /* NULL before NCCL 2.13 */
    int (*abort)(void *communicator);
    FILE *log;                 /* NULL if the user has sent the log elsewhere */
    struct strings transports; /* such as P2P/CUMEM, NVLS and NET/IB/GDRDMA */
    char *warning;             /* the first in the latest lines, or NULL */
    bool out_of_memory;        /* a warning in those lines says so */
};

/* Adds NCCL's version, or fails with a hint on installing it. */
bool nccl_describe(struct reply *reply);

/* Does nothing the second time. Fails with `unsupported` if NCCL is not installed. */
bool nccl_start(struct nccl *nccl, struct reply *reply);
void nccl_close(struct nccl *nccl);

/* Puts a result other than success in the reply, with NCCL's own warning. */
bool nccl_check(struct nccl *nccl, int result, const char *doing, struct reply *reply);

/* Parses the log's new lines, and copies them to the probe's log. */
void nccl_read_log(struct nccl *nccl);

#endif
