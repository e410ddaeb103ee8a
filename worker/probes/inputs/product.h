/* The built-in models made of matrix products, bmm and mlp: their shapes, their values, and the
 * plain reference that every backend's result is checked against. All tensors are row-major. */
#ifndef BATCHSWEEP_INPUTS_PRODUCT_H
#define BATCHSWEEP_INPUTS_PRODUCT_H

#include "worker/probes/inputs/generator.h"
#include "worker/probes/kit/output.h"
#include "worker/probes/kit/reply.h"

enum product_kind {
    PRODUCT_BMM, /* a [batch,m,k] x b [batch,k,n], from the streams "a" and "b" */
    PRODUCT_MLP, /* x [batch,widths[0]] from the stream "x", through the layers */
};

/* Owns its arrays; product_free accepts {0}. */
struct product {
    enum product_kind kind;
    enum element element;
    size_t m, k, n;
    size_t layers;
    size_t *widths;                      /* layers + 1 of them */
    struct product_reference *reference; /* computed by the first check */
};

/* Reads a model's entry, and puts its dtype in the reply. Any other kind of model, and a dtype that
 * is not floating-point, is `unsupported`. */
bool product_read(struct product *product, const cJSON *model, struct reply *reply);
void product_free(struct product *product);

/* A layer's weights, [widths[layer], widths[layer + 1]], with their scale; and its bias. */
struct stream product_weights(const struct product *product, size_t layer);
struct stream product_bias(size_t layer);

/* The values in one item's output. */
size_t product_outputs(const struct product *product);

/* The operations of one inference, and the bytes that it must read and write. */
double product_flops(const struct product *product, size_t batch);
double product_bytes(const struct product *product, size_t batch);

/* Fails the reply unless `found` is the output of item 0 or 1, within the dtype's rounding. */
bool product_check(struct product *product, size_t item, const struct output *found,
                   struct reply *reply);

#endif
