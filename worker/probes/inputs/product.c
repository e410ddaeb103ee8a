#include "worker/probes/inputs/product.h"

#include <math.h>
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

/* The reference is computed in double, once, and only for the values that `output` keeps, so the
 * check is cheap at any shape and batch size. */
/* A dot product. The size of its terms bounds the rounding error where they cancel. */
struct sum {
    double value, squares;
};

struct product_reference {
    bool is_made[GENERATOR_ITEMS];
    struct sum sums[GENERATOR_ITEMS][OUTPUT_MAX_VALUES];
};

static const double tolerances[] = {[ELEMENT_FP32] = 1e-4,
                                    [ELEMENT_TF32] = 1e-2,
                                    [ELEMENT_FP16] = 1e-2,
                                    [ELEMENT_BF16] = 5e-2,
                                    [ELEMENT_FP64] = 1e-11};

static void sum_add(struct sum *sum, double term) {
    sum->value += term;
    sum->squares += term * term;
}

static void reference_bmm(const struct product *product, size_t item, const struct output *kept,
                          struct sum *sums) {
    struct stream a = generator_stream("a"), b = generator_stream("b");
    size_t m = product->m, k = product->k, n = product->n;
    for (size_t i = 0; i < kept->count; i++) {
        size_t row = i * kept->stride / n, column = i * kept->stride % n;
        for (size_t j = 0; j < k; j++)
            sum_add(&sums[i], generator_real(a, (item * m + row) * k + j) *
                                  generator_real(b, (item * k + j) * n + column));
    }
}

static struct sum reference_column(const struct product *product, size_t layer,
                                   struct stream weights, const double *x, size_t column) {
    struct sum sum = {0};
    for (size_t row = 0; row < product->widths[layer]; row++)
        sum_add(&sum, x[row] * generator_real(weights, row * product->widths[layer + 1] + column));
    sum_add(&sum, generator_real(product_bias(layer), column));
    return sum;
}

static bool reference_mlp(const struct product *product, size_t item, const struct output *kept,
                          struct sum *sums, struct reply *reply) {
    size_t width = product->widths[0];
    double *x = size_allocate(size_times(width, sizeof *x), reply);
    if (x)
        generator_fill(generator_stream("x"), ELEMENT_FP64, item * width, width, x);
    for (size_t layer = 0; x && layer + 1 < product->layers; layer++) {
        struct stream weights = product_weights(product, layer);
        width = product->widths[layer + 1];
        double *y = size_allocate(size_times(width, sizeof *y), reply);
        for (size_t i = 0; y && i < width; i++)
            y[i] = fmax(reference_column(product, layer, weights, x, i).value, 0);
        free(x);
        x = y;
    }
    if (!x)
        return false;
    size_t last = product->layers - 1;
    struct stream weights = product_weights(product, last);
    for (size_t i = 0; i < kept->count; i++)
        sums[i] = reference_column(product, last, weights, x, i * kept->stride);
    free(x);
    return true;
}

bool product_check(struct product *product, size_t item, const struct output *found,
                   struct reply *reply) {
    if (!product->reference)
        product->reference = memory_new(1, sizeof *product->reference);
    struct sum *sums = product->reference->sums[item];
    if (!product->reference->is_made[item] && product->kind == PRODUCT_BMM)
        reference_bmm(product, item, found, sums);
    else if (!product->reference->is_made[item] &&
             !reference_mlp(product, item, found, sums, reply))
        return false;
    product->reference->is_made[item] = true;
    double tolerance = tolerances[product->element] * sqrt(fmax(product->layers, 1));
    for (size_t i = 0; i < found->count; i++) {
        struct sum sum = sums[i];
        if (!(fabs(found->at[i] - sum.value) <= tolerance * (fabs(sum.value) + sqrt(sum.squares))))
            return reply_failed(reply,
                                "the result differs from the reference product: value %zu is %g, "
                                "and should be %g",
                                i * found->stride, found->at[i], sum.value);
    }
    return true;
}
