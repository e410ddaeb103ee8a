/* The backends for bmm and mlp, which differ only in how they choose and launch their kernels. */
#include <limits.h>

#include "worker/probes/cuda/backends.h"
#include "worker/probes/cuda/mlp.h"

struct launch_mode {
    bool tune;
    unsigned session_flags;
};

struct products {
    struct session session;
    struct product product;
    struct mlp mlp;
    bool tune;
};

static bool check_shape(const struct product *product, const struct probe_load *load,
                        struct reply *reply) {
    bool fits = product->m <= INT_MAX && product->k <= INT_MAX && product->n <= INT_MAX;
    for (size_t i = 0; product->kind == PRODUCT_MLP && i <= product->layers; i++)
        fits = fits && product->widths[i] <= INT_MAX;
    if (!fits)
        return reply_unsupported(reply, "a matrix's side must be at most %d", INT_MAX);
    if (load->tensor_parallel && product->kind != PRODUCT_MLP)
        return reply_unsupported(reply, "only an mlp can be sharded; use \"parallel\": \"data\"");
    return true;
}

static bool load_model(void *state, const struct probe_load *load, struct reply *reply) {
    struct products *self = state;
    const struct launch_mode *mode = load->backend->variant;
    unsigned flags = mode->session_flags | (load->tensor_parallel ? SESSION_JOIN_GANG : 0);
    self->tune = mode->tune;
    if (!product_read(&self->product, load->model, reply) ||
        !check_shape(&self->product, load, reply))
        return false;
    bool layered = self->product.kind == PRODUCT_MLP;
    return (!layered || mlp_divide(&self->mlp, &self->product, load, reply)) &&
           session_open(&self->session, load, flags, reply) &&
           gpu_check_dtype(&self->session.gpu, element_name(self->product.element), reply) &&
           (!layered || mlp_upload(&self->mlp, &self->session, reply));
}

static bool plan_bmm(struct products *self, size_t batch, struct reply *reply) {
    struct session *session = &self->session;
    enum element element = self->product.element;
    size_t m = self->product.m, k = self->product.k, n = self->product.n;
    struct tensor a = {element, batch, m * k, NULL}, b = {element, batch, k * n, NULL};
    if (!session_result(session, (struct tensor){element, batch, m * n, NULL}, reply) ||
        !session_input(session, &a, generator_stream("a"), reply) ||
        !session_input(session, &b, generator_stream("b"), reply))
        return false;
    struct matmul matmul =
        matmul_plain(element, batch, m, k, n, a.data, b.data, session->result.data);
    return plan_add_matmul(&session->plan, &matmul, self->tune, reply);
}

static bool prepare(void *state, size_t batch, struct reply *reply) {
    struct products *self = state;
    struct session *session = &self->session;
    if (!session_begin_batch(session, reply) ||
        !(self->product.kind == PRODUCT_BMM
              ? plan_bmm(self, batch, reply)
              : mlp_plan(&self->mlp, session, batch, self->tune, reply)) ||
        !session_download_result(session, reply) || !session_end_batch(session, reply))
        return false;
    int shards = session->load->tensor_parallel ? session->load->gang_size : 1;
    reply_number(reply, "flops", product_flops(&self->product, batch) / shards);
    if (shards == 1)
        reply_number(reply, "bytes", product_bytes(&self->product, batch));
    if (self->tune)
        plan_note_algorithms(&session->plan, reply);
    return true;
}

static bool check(void *state, size_t item, const struct output *found, struct reply *reply) {
    struct products *self = state;
    return product_check(&self->product, item, found, reply);
}

static void unload(void *state) {
    struct products *self = state;
    session_close(&self->session);
    mlp_free(&self->mlp);
    product_free(&self->product);
}

#define PRODUCTS_CALLBACKS                                                                         \
    .state_size = sizeof(struct products), .describe = blas_describe, .gang_id = session_gang_id,  \
    .load = load_model, .prepare = prepare, SESSION_SAMPLING, .after_run = session_after_run,      \
    .output = session_output, .check = check, .unload = unload

const struct probe_backend cublas_backend = {
    .name = "cublas", .variant = &(const struct launch_mode){0}, PRODUCTS_CALLBACKS};

const struct probe_backend cublaslt_backend = {
    .name = "cublaslt", .variant = &(const struct launch_mode){.tune = true}, PRODUCTS_CALLBACKS};

const struct probe_backend cublas_graph_backend = {
    .name = "cublas-graph",
    .variant = &(const struct launch_mode){.session_flags = SESSION_REPLAY},
    PRODUCTS_CALLBACKS};
