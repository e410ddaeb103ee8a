/* Reads NCCL's log, the only place where NCCL reports its transports and why it failed. */
#ifndef BATCHSWEEP_CUDA_NCCL_LOG_H
#define BATCHSWEEP_CUDA_NCCL_LOG_H

#include <stdio.h>

#include "common/util/text.h"

/* Start from {0}. It owns its texts. */
struct nccl_log {
    FILE *file;                /* NULL where the user has sent the log elsewhere */
    struct strings transports; /* such as P2P/CUMEM and NET/IB/GDRDMA */
    char *warning;             /* the first since the last reading, or NULL */
    bool out_of_memory;        /* one of those warnings says so */
};

/* Must come before NCCL's first call, which reads its logging variables. */
void nccl_log_open(struct nccl_log *log);
void nccl_log_close(struct nccl_log *log);

/* Parses the new lines, and copies them to the probe's log. */
void nccl_log_read(struct nccl_log *log);

#endif
