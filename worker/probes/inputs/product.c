#include "worker/probes/inputs/product.h"

#include <stdio.h>

#include "common/util/memory.h"
#include "worker/probes/kit/size.h"

static bool read_bmm(struct product *product, const cJSON *bmm, struct reply *reply) {
    product->kind = PRODUCT_BMM;
    return size_read(json_get(bmm, "m"), "bmm.m", &product->m, reply) &&
           size_read(json_get(bmm, "k"), "bmm.k", &product->k, reply) &&
           size_read(json_get(bmm, "n"), "bmm.n", &product->n, reply);
}

static bool read_mlp(struct product *product, const cJSON *mlp, struct reply *reply) {
    const cJSON *widths = json_get(mlp, "layers"), *width;
    if (!cJSON_IsArray(widths) || cJSON_GetArraySize(widths) < 2)
        return reply_failed(reply, "mlp.layers must list two widths or more");
    product->kind = PRODUCT_MLP;
    product->layers = (size_t)cJSON_GetArraySize(widths) - 1;
    size_t *next = product->widths = memory_new(product->layers + 1, sizeof *product->widths);
    cJSON_ArrayForEach (width, widths) {
        if (!size_read(width, "each of mlp.layers", next++, reply))
            return false;
    }
    return true;
}

bool product_read(struct product *product, const cJSON *model, struct reply *reply) {
    const cJSON *bmm = json_get(model, "bmm"), *mlp = json_get(model, "mlp");
    if (!bmm && !mlp)
        return reply_unsupported(reply, "this backend runs bmm and mlp models only");
    const char *dtype = json_text(model, "dtype", "fp32");
    if (!element_parse(dtype, &product->element) || !element_is_real(product->element))
        return reply_unsupported(reply, "bmm and mlp have no dtype %s", dtype);
    reply_text(reply, "dtype", dtype);
    return bmm ? read_bmm(product, bmm, reply) : read_mlp(product, mlp, reply);
}

void product_free(struct product *product) {
    free(product->widths);
    free(product->reference);
    *product = (struct product){0};
}

static struct stream layer_stream(const char *prefix, size_t layer) {
    char name[32];
    snprintf(name, sizeof name, "%s%zu", prefix, layer);
    return generator_stream(name);
}

struct stream product_weights(const struct product *product, size_t layer) {
    struct stream stream = layer_stream("weight", layer);
    for (size_t covered = 1; covered < product->widths[layer]; covered *= 4)
        stream.scale /= 2;
    return stream;
}

struct stream product_bias(size_t layer) {
    return layer_stream("bias", layer);
}

size_t product_outputs(const struct product *product) {
    return product->kind == PRODUCT_BMM ? size_times(product->m, product->n)
                                        : product->widths[product->layers];
}

double product_flops(const struct product *product, size_t batch) {
    double terms = (double)product->m * product->k * product->n;
    for (size_t layer = 0; layer < product->layers; layer++)
        terms += (double)product->widths[layer] * product->widths[layer + 1];
    return 2 * terms * batch;
}

double product_bytes(const struct product *product, size_t batch) {
    double m = product->m, k = product->k, n = product->n;
    double elements = (m * k + k * n + m * n) * batch;
    for (size_t layer = 0; layer < product->layers; layer++) {
        double in = product->widths[layer], out = product->widths[layer + 1];
        elements += (in + 1) * out + (in + out) * batch;
    }
    return elements * element_size(product->element);
}
