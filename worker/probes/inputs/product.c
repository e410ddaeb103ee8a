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
enum {
    CHECKED_ITEMS = 2
};

/* A dot product. The size of its terms bounds the rounding error where they cancel. */
struct sum {
    double value, squares;
};

struct product_reference {
    struct sum sums[CHECKED_ITEMS][OUTPUT_MAX_VALUES];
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

/* One column of a layer, for both items at once: generating the weight is the slow part. */
static void reference_column(const struct product *product, size_t layer, struct stream weights,
                             const double *x, size_t column, struct sum *sums) {
    size_t in = product->widths[layer], out = product->widths[layer + 1];
    struct sum local[CHECKED_ITEMS] = {{0}};
    for (size_t row = 0; row < in; row++) {
        double weight = generator_real(weights, row * out + column);
        for (size_t item = 0; item < CHECKED_ITEMS; item++)
            sum_add(&local[item], x[item * in + row] * weight);
    }
    double bias = generator_real(product_bias(layer), column);
    for (size_t item = 0; item < CHECKED_ITEMS; item++) {
        sums[item] = local[item];
        sum_add(&sums[item], bias);
    }
}

static double *allocate_activations(size_t width, struct reply *reply) {
    return size_allocate(size_times(width, CHECKED_ITEMS * sizeof(double)), reply);
}

static bool reference_mlp(const struct product *product, const struct output *kept,
                          struct product_reference *reference, struct reply *reply) {
    double *x = allocate_activations(product->widths[0], reply);
    if (x)
        generator_fill(generator_stream("x"), ELEMENT_FP64, 0, CHECKED_ITEMS * product->widths[0],
                       x);
    for (size_t layer = 0; x && layer < product->layers; layer++) {
        bool last = layer + 1 == product->layers;
        size_t count = last ? kept->count : product->widths[layer + 1];
        struct stream weights = product_weights(product, layer);
        double *y = allocate_activations(count, reply);
        for (size_t i = 0; y && i < count; i++) {
            struct sum sums[CHECKED_ITEMS];
            reference_column(product, layer, weights, x, last ? i * kept->stride : i, sums);
            for (size_t item = 0; item < CHECKED_ITEMS; item++)
                if (last)
                    reference->sums[item][i] = sums[item];
                else
                    y[item * count + i] = fmax(sums[item].value, 0);
        }
        free(x);
        x = y;
    }
    bool ok = x != NULL;
    free(x);
    return ok;
}

static bool reference_make(struct product *product, const struct output *kept,
                           struct reply *reply) {
    struct product_reference reference = {0};
    if (product->kind == PRODUCT_BMM)
        for (size_t item = 0; item < CHECKED_ITEMS; item++)
            reference_bmm(product, item, kept, reference.sums[item]);
    else if (!reference_mlp(product, kept, &reference, reply))
        return false;
    product->reference = memory_copy(&reference, 1, sizeof reference);
    return true;
}

bool product_check(struct product *product, size_t item, const struct output *found,
                   struct reply *reply) {
    if (!product->reference && !reference_make(product, found, reply))
        return false;
    double tolerance = tolerances[product->element] * sqrt(fmax(product->layers, 1));
    for (size_t i = 0; i < found->count; i++) {
        struct sum sum = product->reference->sums[item][i];
        if (!(fabs(found->at[i] - sum.value) <= tolerance * (fabs(sum.value) + sqrt(sum.squares))))
            return reply_failed(reply,
                                "the result differs from the reference product: value %zu of the "
                                "%s item is %g, and should be %g",
                                i * found->stride, item ? "last" : "first", found->at[i],
                                sum.value);
    }
    return true;
}
