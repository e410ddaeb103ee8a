#include "worker/probes/cpu/operands.h"

#include "common/util/memory.h"
#include "worker/probes/kit/size.h"

static size_t bytes_of(const struct operands *operands, size_t groups, size_t rows,
                       size_t columns) {
    return size_times(size_times(groups, element_size(operands->product.element)),
                      size_times(rows, columns));
}

static bool load_layer(struct operands *operands, size_t layer, struct reply *reply) {
    const struct product *product = &operands->product;
    struct step *step = &operands->steps[layer];
    *step = (struct step){.groups = 1,
                          .k = product->widths[layer],
                          .n = product->widths[layer + 1],
                          .relu = layer + 1 < product->layers};
    if (!(step->w = size_allocate(bytes_of(operands, 1, step->k, step->n), reply)) ||
        !(step->bias = size_allocate(bytes_of(operands, 1, 1, step->n), reply)))
        return false;
    generator_fill(product_weights(product, layer), product->element, 0, step->k * step->n,
                   step->w);
    generator_fill(product_bias(layer), product->element, 0, step->n, step->bias);
    return true;
}

bool operands_load(struct operands *operands, const struct probe_load *load, unsigned element_mask,
                   struct reply *reply) {
    struct product *product = &operands->product;
    if (load->tensor_parallel)
        return reply_unsupported(reply, "parallel: tensor needs a GPU backend");
    if (!product_read(product, load->model, reply))
        return false;
    if (!(element_mask & 1U << product->element))
        return reply_unsupported(reply, "%s has no %s products", load->backend->name,
                                 element_name(product->element));
    operands->step_count = product->kind == PRODUCT_BMM ? 1 : product->layers;
    operands->steps = memory_new(operands->step_count, sizeof *operands->steps);
    operands->steps[0] = (struct step){.m = product->m, .k = product->k, .n = product->n};
    for (size_t layer = 0; layer < product->layers; layer++)
        if (!load_layer(operands, layer, reply))
            return false;
    return true;
}

static void release(void **block) {
    free(*block);
    *block = NULL;
}

static void release_batch(struct operands *operands) {
    release(&operands->input);
    for (size_t i = 0; i < operands->step_count; i++) {
        release(&operands->steps[i].y);
        if (operands->product.kind == PRODUCT_BMM)
            release(&operands->steps[i].w);
    }
}

static bool allocate_batch(struct operands *operands, size_t batch, struct reply *reply) {
    bool bmm = operands->product.kind == PRODUCT_BMM;
    for (size_t i = 0; i < operands->step_count; i++) {
        struct step *step = &operands->steps[i];
        *(bmm ? &step->groups : &step->m) = batch;
        if (i == 0)
            operands->input =
                size_allocate(bytes_of(operands, step->groups, step->m, step->k), reply);
        step->x = i == 0 ? operands->input : step[-1].y;
        if (bmm)
            step->w = size_allocate(bytes_of(operands, batch, step->k, step->n), reply);
        step->y = size_allocate(bytes_of(operands, step->groups, step->m, step->n), reply);
        if (!step->x || !step->w || !step->y)
            return false;
    }
    return true;
}

static void fill_items(const struct operands *operands, const char *stream, size_t batch,
                       size_t item_elements, void *out) {
    generator_fill_batch(generator_stream(stream), operands->product.element, batch, item_elements,
                         0, batch * item_elements, out);
}

void operands_clear_results(const struct operands *operands) {
    for (size_t i = 0; i < operands->step_count; i++) {
        const struct step *step = &operands->steps[i];
        memset(step->y, 0xFF, bytes_of(operands, step->groups, step->m, step->n));
    }
}

bool operands_prepare(struct operands *operands, size_t batch, struct reply *reply) {
    release_batch(operands);
    if (!allocate_batch(operands, batch, reply))
        return false;
    const struct step *step = operands->steps;
    if (operands->product.kind == PRODUCT_BMM) {
        fill_items(operands, "a", batch, step->m * step->k, step->x);
        fill_items(operands, "b", batch, step->k * step->n, step->w);
    } else {
        fill_items(operands, "x", batch, step->k, step->x);
    }
    operands_clear_results(operands);
    reply_number(reply, "flops", product_flops(&operands->product, batch));
    reply_number(reply, "bytes", product_bytes(&operands->product, batch));
    return true;
}

void operands_free(struct operands *operands) {
    release_batch(operands);
    for (size_t i = 0; i < operands->step_count; i++) {
        free(operands->steps[i].w);
        free(operands->steps[i].bias);
    }
    free(operands->steps);
    product_free(&operands->product);
}

bool operands_output(void *state, size_t position, struct output *output, struct reply *reply) {
    (void)reply;
    const struct operands *operands = state;
    size_t count = product_outputs(&operands->product);
    const void *y = operands->steps[operands->step_count - 1].y;
    output_start(output, count);
    for (size_t i = 0; i < output->count; i++)
        output->at[i] =
            element_get(operands->product.element, y, position * count + i * output->stride);
    return true;
}

bool operands_check(void *state, size_t item, const struct output *found, struct reply *reply) {
    struct operands *operands = state;
    return product_check(&operands->product, item, found, reply);
}
