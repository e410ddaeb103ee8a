/* An mlp on one GPU, or one member's shard of it.
 *
 * Sharded layers go in pairs: the first is split by columns, so that each member has a slice of its
 * output, and the second by rows, so that each has a partial sum, which an all-reduce completes. A
 * last layer without a partner is split by rows. */
#ifndef BATCHSWEEP_CUDA_MLP_H
#define BATCHSWEEP_CUDA_MLP_H

#include "worker/probes/cuda/session.h"
#include "worker/probes/inputs/product.h"

/* Start from {0}. It borrows the product; the session owns the device's memory. */
struct mlp {
    const struct product *product;
    struct layer *layers;
};

/* Computes this member's shard, without a GPU. It succeeds for all members or for none. */
bool mlp_divide(struct mlp *mlp, const struct product *product, const struct probe_load *load,
                struct reply *reply);
bool mlp_upload(struct mlp *mlp, struct session *session, struct reply *reply);
void mlp_free(struct mlp *mlp);

/* Builds the batch's tensors and adds its steps. */
bool mlp_plan(const struct mlp *mlp, struct session *session, size_t batch, bool tune,
              struct reply *reply);

#endif
