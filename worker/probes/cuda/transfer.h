/* Steps that move a whole tensor between pinned host memory and the GPU. A large tensor passes
 * through a bounded window many times over, so that the host's memory is never the limit. The pool
 * owns the window. */
#ifndef BATCHSWEEP_CUDA_TRANSFER_H
#define BATCHSWEEP_CUDA_TRANSFER_H

#include "worker/probes/cuda/plan.h"

/* For a tensor that tensor_batch has built. That is copied to the host and then blanked, so that
 * the results are right only if the transfer is. */
bool transfer_add_input(struct plan *plan, const struct tensor *tensor, struct pool *pool,
                        struct reply *reply);

/* Returns where the tensor's last byte arrives, or NULL after a failure. */
const char *transfer_add_output(struct plan *plan, const struct tensor *tensor, struct pool *pool,
                                struct reply *reply);

#endif
