/* The tensors of a bmm or an mlp in host memory. Both models are a chain of steps y = x w + bias:
 * an mlp has one step for each layer, and a bmm has a single step, with a w for each item. */
#ifndef BATCHSWEEP_CPU_OPERANDS_H
#define BATCHSWEEP_CPU_OPERANDS_H

#include "worker/probes/inputs/product.h"
#include "worker/probes/kit/probe.h"

/* x [groups,m,k] w [groups,k,n] y [groups,m,n]. x is borrowed: the input, or the previous y. */
struct step {
    size_t groups, m, k, n;
    void *x, *w, *y;
    void *bias; /* [n]; NULL in a bmm */
    bool relu;
};

/* Start from {0}. */
struct operands {
    struct product product;
    void *input;
    struct step *steps;
    size_t step_count;
};

/* Reads the model, which must have one of the dtypes in the mask, and builds an mlp's weights. */
bool operands_load(struct operands *operands, const struct probe_load *load, unsigned element_mask,
                   struct reply *reply);
bool operands_prepare(struct operands *operands, size_t batch, struct reply *reply);

/* Fills the results with NaN, so that one which is never written fails the check. */
void operands_clear_results(const struct operands *operands);
void operands_free(struct operands *operands);

/* A backend's `output` and `check`, for a state that begins with its struct operands. */
bool operands_output(void *state, size_t position, struct output *output, struct reply *reply);
bool operands_check(void *state, size_t item, const struct output *found, struct reply *reply);

#endif
