/* A gang's NCCL communicator. NCCL is loaded only when a backend needs it. */
#ifndef BATCHSWEEP_CUDA_GANG_H
#define BATCHSWEEP_CUDA_GANG_H

#include "worker/probes/cuda/nccl.h"
#include "worker/probes/cuda/tensor.h"
#include "worker/probes/kit/probe.h"

/* Start from {0}. */
struct gang {
    struct nccl nccl;
    void *communicator; /* NULL unless it has joined */
    const struct gpu *gpu;
    struct tensor barrier_value;
};

/* Sets the reply's `id`. The process must live until the members have joined. */
bool gang_make_id(struct gang *gang, struct reply *reply);

/* Returns when all members have joined. From then on, a broken link makes gpu_wait fail. The GPU
 * and the pool must outlast the gang. */
bool gang_join(struct gang *gang, const struct probe_load *load, struct gpu *gpu, struct pool *pool,
               struct reply *reply);

/* Does not wait for the others, which may be dead. Destroy graphs that use the gang first. */
void gang_leave(struct gang *gang);

/* Queues the sum of all members' `from` into each one's `to`, which may be the same. */
bool gang_sum(struct gang *gang, const struct tensor *from, void *to, struct reply *reply);

/* Returns when all members have called it. */
bool gang_barrier(struct gang *gang, struct reply *reply);

/* Adds the note `transport`. */
void gang_note_transport(struct gang *gang, struct reply *reply);

#endif
