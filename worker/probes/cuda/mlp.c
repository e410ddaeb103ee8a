#include "worker/probes/cuda/mlp.h"

enum {
    TENSOR_CORE_STEP = 8 /* the fastest kernels want sides that are multiples of this */
};

struct range {
    size_t first, count;
};

struct layer {
    struct range rows, columns; /* this member's block of the weights */
    bool partial;               /* its output is to be summed over the gang */
    bool biased;                /* with partial sums, only one member adds the bias */
    struct tensor weights, bias;
};

static struct range share_of(size_t width, size_t index, size_t members) {
    size_t step = width >= members * TENSOR_CORE_STEP ? TENSOR_CORE_STEP : 1, steps = width / step;
    size_t first = steps * index / members * step;
    size_t end = index + 1 == members ? width : steps * (index + 1) / members * step;
    return (struct range){first, end - first};
}

bool mlp_divide(struct mlp *mlp, const struct product *product, const struct probe_load *load,
                struct reply *reply) {
    *mlp = (struct mlp){product, memory_new(product->layers, sizeof *mlp->layers)};
    for (size_t i = 0; i < product->layers; i++) {
        struct layer *layer = &mlp->layers[i];
        layer->rows.count = product->widths[i];
        layer->columns.count = product->widths[i + 1];
        layer->partial = load->tensor_parallel && (i % 2 || i + 1 == product->layers);
        layer->biased = !layer->partial || load->gang_index == 0;
        if (!load->tensor_parallel)
            continue;
        struct range *split = layer->partial ? &layer->rows : &layer->columns;
        if (split->count < (size_t)load->gang_size)
            return reply_unsupported(reply, "a width of %zu cannot be sharded over %d GPUs",
                                     split->count, load->gang_size);
        *split = share_of(split->count, load->gang_index, load->gang_size);
    }
    return true;
}

bool mlp_upload(struct mlp *mlp, struct session *session, struct reply *reply) {
    const struct product *product = mlp->product;
    for (size_t i = 0; i < product->layers; i++) {
        struct layer *layer = &mlp->layers[i];
        size_t width = product->widths[i + 1];
        layer->weights =
            (struct tensor){product->element, layer->rows.count, layer->columns.count, NULL};
        layer->bias = (struct tensor){product->element, 1, layer->columns.count, NULL};
        if (!tensor_block(&layer->weights, product_weights(product, i),
                          layer->rows.first * width + layer->columns.first, width,
                          &session->model_memory, reply) ||
            (layer->biased && !tensor_block(&layer->bias, product_bias(i), layer->columns.first,
                                            width, &session->model_memory, reply)))
            return false;
    }
    return true;
}

void mlp_free(struct mlp *mlp) {
    free(mlp->layers);
}

/* The hidden layers write to two buffers in turn. */
static bool allocate_hidden(const struct mlp *mlp, struct session *session, size_t batch,
                            struct tensor hidden[2], struct reply *reply) {
    hidden[0] = hidden[1] = (struct tensor){mlp->product->element, batch, 0, NULL};
    for (size_t i = 0; i + 1 < mlp->product->layers; i++)
        if (hidden[i % 2].width < mlp->layers[i].columns.count)
            hidden[i % 2].width = mlp->layers[i].columns.count;
    for (int i = 0; i < 2; i++)
        if (hidden[i].width && !tensor_blank(&hidden[i], &session->batch_memory, reply))
            return false;
    return true;
}

/* cuBLASLt has ReLU only as a product's epilogue, so this accumulates a thin product of zeros. */
static bool plan_relu(struct session *session, const struct tensor *values, bool tune,
                      struct reply *reply) {
    struct tensor zeros = {values->element,
                           values->items > values->width ? values->items : values->width,
                           TENSOR_CORE_STEP, NULL};
    zeros.data = pool_allocate(&session->batch_memory, GPU_DEVICE, tensor_bytes(&zeros), reply);
    struct matmul relu = matmul_plain(values->element, values->items, 1, zeros.width, values->width,
                                      zeros.data, zeros.data, values->data);
    relu.shared_b = relu.accumulate = relu.relu = true;
    return zeros.data && gpu_fill(&session->gpu, zeros.data, 0, tensor_bytes(&zeros), reply) &&
           plan_add_matmul(&session->plan, &relu, tune, reply);
}

static bool plan_layer(const struct layer *layer, const struct tensor *in, const struct tensor *out,
                       bool relu, bool tune, struct session *session, struct reply *reply) {
    /* An input wider than this member's rows is not sliced yet, so skip to the member's slice. */
    size_t skipped = in->width > layer->rows.count ? layer->rows.first : 0;
    struct matmul matmul = {.element = in->element,
                            .items = in->items,
                            .m = 1,
                            .k = layer->rows.count,
                            .n = out->width,
                            .a_row = in->width,
                            .a = in->data + skipped * element_size(in->element),
                            .b = layer->weights.data,
                            .c = out->data,
                            .shared_b = true,
                            .bias = layer->bias.data,
                            .relu = relu && !layer->partial};
    if (!plan_add_matmul(&session->plan, &matmul, tune, reply))
        return false;
    if (!layer->partial)
        return true;
    plan_add_sum(&session->plan, out, out->data);
    return !relu || plan_relu(session, out, tune, reply);
}

bool mlp_plan(const struct mlp *mlp, struct session *session, size_t batch, bool tune,
              struct reply *reply) {
    const struct product *product = mlp->product;
    struct tensor in = {product->element, batch, product->widths[0], NULL}, hidden[2];
    struct tensor result = {product->element, batch, product_outputs(product), NULL};
    if (!session_result(session, result, reply) ||
        !allocate_hidden(mlp, session, batch, hidden, reply) ||
        !session_input(session, &in, generator_stream("x"), reply))
        return false;
    for (size_t i = 0; i < product->layers; i++) {
        bool last = i + 1 == product->layers;
        struct tensor out = last ? session->result : hidden[i % 2];
        out.width = mlp->layers[i].columns.count;
        if (!plan_layer(&mlp->layers[i], &in, &out, !last, tune, session, reply))
            return false;
        in = out;
    }
    return true;
}
