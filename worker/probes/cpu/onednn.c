/* bmm and mlp on oneDNN. Each step is a matmul primitive for its exact shape, with bias and ReLU
 * fused, and an mlp's weights are packed in the primitive's layout beforehand. An fp32 bmm uses
 * sgemm instead if a short trial finds that faster. */
#include <dlfcn.h>
#include <oneapi/dnnl/dnnl_debug.h>

#include "common/records/stats.h"
#include "common/util/clock.h"
#include "common/util/memory.h"
#include "worker/probes/cpu/backends.h"
#include "worker/probes/cpu/onednn_api.h"
#include "worker/probes/cpu/onednn_sgemm.h"
#include "worker/probes/cpu/operands.h"
#include "worker/probes/kit/size.h"

enum {
    MAX_ARGUMENTS = 5,
    WARM_UP_SIDE = 256,
    /* A trial runs about this many multiplications on each thread. */
    TRIAL_WORK = 1 << 28,
    TRIAL_ROUNDS = 5
};

/* A primitive with its arguments, all of which it owns. */
struct call {
    dnnl_primitive_desc_t plan;
    dnnl_primitive_t primitive;
    dnnl_exec_arg_t arguments[MAX_ARGUMENTS];
    int argument_count;
};

struct onednn {
    struct operands operands;
    dnnl_engine_t engine;
    dnnl_stream_t stream;
    struct call *calls; /* one for each step */
    int threads;
    size_t tried_groups; /* in the latest trial */
    bool uses_sgemm;
};

static const dnnl_data_type_t data_types[] = {
    [ELEMENT_FP32] = dnnl_f32, [ELEMENT_FP16] = dnnl_f16, [ELEMENT_BF16] = dnnl_bf16};

static bool succeeded(dnnl_status_t status, struct reply *reply) {
    if (status == dnnl_success)
        return true;
    if (status == dnnl_out_of_memory)
        return reply_oom(reply, "oneDNN ran out of memory");
    if (status == dnnl_unimplemented)
        return reply_unsupported(reply,
                                 "oneDNN has no product of this dtype and shape on this CPU");
    return reply_failed(reply, "oneDNN: %s", dnnl_status2str(status));
}

static bool describe(const struct probe_backend *backend, struct reply *reply) {
    (void)backend;
    const dnnl_version_t *version = dnnl_version();
    reply_version(reply, "onednn", "%d.%d.%d", version->major, version->minor, version->patch);
    return true;
}

/* One product starts the threads now, while their stacks can still be allocated. */
static bool start(void *state, const struct probe_load *load, struct reply *reply) {
    struct onednn *dnn = state;
    dnn->threads = load->threads;
    openblas_start_threads(1);
    /* These would let oneDNN compute fp32 products in a lower precision. */
    unsetenv("ONEDNN_DEFAULT_FPMATH_MODE");
    unsetenv("DNNL_DEFAULT_FPMATH_MODE");
    void (*set_threads)(int); /* of whichever OpenMP the library uses */
    *(void **)&set_threads = dlsym(RTLD_DEFAULT, "omp_set_num_threads");
    if (set_threads)
        set_threads(load->threads);
    dnnl_dim_t side = WARM_UP_SIDE, rows = side * load->threads;
    float *zeros = memory_new(2 * rows * side, sizeof *zeros);
    bool ok = succeeded(dnnl_sgemm('N', 'N', rows, side, side, 1, zeros, side, zeros, side, 0,
                                   zeros + rows * side, side),
                        reply);
    free(zeros);
    return ok && succeeded(dnnl_engine_create(&dnn->engine, dnnl_cpu, 0), reply) &&
           succeeded(dnnl_stream_create(&dnn->stream, dnn->engine, dnnl_stream_default_flags),
                     reply);
}

/* With DNNL_MEMORY_ALLOCATE for the data, the argument has a buffer of its own. */
static bool call_add(const struct onednn *dnn, struct call *call, int role, dnnl_query_t layout,
                     int index, void *data, struct reply *reply) {
    dnnl_exec_arg_t *argument = &call->arguments[call->argument_count++];
    argument->arg = role;
    return succeeded(dnnl_memory_create(&argument->memory,
                                        dnnl_primitive_desc_query_md(call->plan, layout, index),
                                        dnn->engine, data),
                     reply);
}

static bool call_execute(const struct onednn *dnn, const struct call *call, struct reply *reply) {
    return succeeded(
        dnnl_primitive_execute(call->primitive, dnn->stream, call->argument_count, call->arguments),
        reply);
}

static void call_free(struct call *call) {
    for (int i = 0; i < call->argument_count; i++)
        dnnl_memory_destroy(call->arguments[i].memory);
    dnnl_primitive_destroy(call->primitive);
    dnnl_primitive_desc_destroy(call->plan);
    *call = (struct call){0};
}

/* A bmm's tensors have three axes, and an mlp's two. */
static bool layout_new(const struct onednn *dnn, onednn_layout *layout, const struct step *step,
                       size_t rows, size_t columns, bool any, struct reply *reply) {
    dnnl_dims_t dims = {(dnnl_dim_t)step->groups, (dnnl_dim_t)rows, (dnnl_dim_t)columns};
    dnnl_data_type_t type = data_types[dnn->operands.product.element];
    if (!step->bias)
        return succeeded(onednn_layout_new(layout, 3, dims, type, dnnl_abc), reply);
    dnnl_dims_t matrix = {dims[1], dims[2]};
    return succeeded(
        onednn_layout_new(layout, 2, matrix, type, any ? dnnl_format_tag_any : dnnl_ab), reply);
}

static bool set_attributes(dnnl_primitive_attr_t attributes, bool relu, struct reply *reply) {
    dnnl_post_ops_t post_ops = NULL;
    bool ok =
        succeeded(dnnl_post_ops_create(&post_ops), reply) &&
        (!relu || succeeded(onednn_append_relu(post_ops), reply)) &&
        succeeded(dnnl_primitive_attr_set_post_ops(attributes, post_ops), reply) &&
        succeeded(dnnl_primitive_attr_set_scratchpad_mode(attributes, dnnl_scratchpad_mode_user),
                  reply);
    dnnl_post_ops_destroy(post_ops);
    return ok;
}

static bool plan_step(const struct onednn *dnn, const struct step *step, struct call *call,
                      struct reply *reply) {
    onednn_layout x = NULL, w = NULL, bias = NULL, y = NULL;
    dnnl_primitive_attr_t attributes = NULL;
    bool ok =
        layout_new(dnn, &x, step, step->m, step->k, false, reply) &&
        layout_new(dnn, &w, step, step->k, step->n, true, reply) &&
        (!step->bias || layout_new(dnn, &bias, step, 1, step->n, false, reply)) &&
        layout_new(dnn, &y, step, step->m, step->n, false, reply) &&
        succeeded(dnnl_primitive_attr_create(&attributes), reply) &&
        set_attributes(attributes, step->relu, reply) &&
        succeeded(onednn_plan_matmul(&call->plan, dnn->engine, x, w, bias, y, attributes), reply);
    dnnl_primitive_attr_destroy(attributes);
    onednn_layout_free(x);
    onednn_layout_free(w);
    onednn_layout_free(bias);
    onednn_layout_free(y);
    return ok;
}

/* Copies the plain weights into the call's latest argument. */
static bool pack_weights(const struct onednn *dnn, onednn_const_layout plain, void *weights,
                         const struct call *call, struct reply *reply) {
    onednn_const_layout packed = dnnl_primitive_desc_query_md(call->plan, dnnl_query_weights_md, 0);
    struct call reorder = {0};
    void *data;
    bool ok = succeeded(dnnl_memory_get_data_handle(
                            call->arguments[call->argument_count - 1].memory, &data),
                        reply) &&
              succeeded(dnnl_reorder_primitive_desc_create(&reorder.plan, plain, dnn->engine,
                                                           packed, dnn->engine, NULL),
                        reply) &&
              succeeded(dnnl_primitive_create(&reorder.primitive, reorder.plan), reply) &&
              call_add(dnn, &reorder, DNNL_ARG_FROM, dnnl_query_src_md, 0, weights, reply) &&
              call_add(dnn, &reorder, DNNL_ARG_TO, dnnl_query_dst_md, 0, data, reply) &&
              call_execute(dnn, &reorder, reply) && succeeded(dnnl_stream_wait(dnn->stream), reply);
    call_free(&reorder);
    return ok;
}

// NOLINTBEGIN(performance-no-int-to-ptr): DNNL_MEMORY_ALLOCATE is such a cast
static bool add_weights(const struct onednn *dnn, const struct step *step, struct call *call,
                        struct reply *reply) {
    onednn_layout plain = NULL;
    bool ok = layout_new(dnn, &plain, step, step->k, step->n, false, reply);
    bool pack = ok && !dnnl_memory_desc_equal(plain, dnnl_primitive_desc_query_md(
                                                         call->plan, dnnl_query_weights_md, 0));
    ok = ok &&
         call_add(dnn, call, DNNL_ARG_WEIGHTS, dnnl_query_weights_md, 0,
                  pack ? DNNL_MEMORY_ALLOCATE : step->w, reply) &&
         (!pack || pack_weights(dnn, plain, step->w, call, reply));
    onednn_layout_free(plain);
    return ok;
}

static bool build_call(const struct onednn *dnn, const struct step *step, struct call *call,
                       struct reply *reply) {
    return plan_step(dnn, step, call, reply) &&
           succeeded(dnnl_primitive_create(&call->primitive, call->plan), reply) &&
           call_add(dnn, call, DNNL_ARG_SRC, dnnl_query_src_md, 0, step->x, reply) &&
           add_weights(dnn, step, call, reply) &&
           (!step->bias ||
            call_add(dnn, call, DNNL_ARG_BIAS, dnnl_query_weights_md, 1, step->bias, reply)) &&
           call_add(dnn, call, DNNL_ARG_DST, dnnl_query_dst_md, 0, step->y, reply) &&
           call_add(dnn, call, DNNL_ARG_SCRATCHPAD, dnnl_query_scratchpad_md, 0,
                    DNNL_MEMORY_ALLOCATE, reply);
}
// NOLINTEND(performance-no-int-to-ptr)

static bool load(void *state, const struct probe_load *load, struct reply *reply) {
    struct onednn *dnn = state;
    unsigned elements = 1U << ELEMENT_FP32 | 1U << ELEMENT_FP16 | 1U << ELEMENT_BF16;
    if (!operands_load(&dnn->operands, load, elements, reply))
        return false;
    dnn->calls = memory_new(dnn->operands.step_count, sizeof *dnn->calls);
    /* Planning a product is the only way to learn whether this CPU has the dtype. */
    struct step trial = {.groups = 1, .m = 1, .k = 1, .n = 1};
    bool ok = plan_step(dnn, &trial, dnn->calls, reply);
    call_free(dnn->calls);
    return ok;
}

static void free_calls(struct onednn *dnn) {
    for (size_t i = 0; dnn->calls && i < dnn->operands.step_count; i++)
        call_free(&dnn->calls[i]);
}

/* Times the primitive and sgemm in turn. The first round only warms up. */
static bool time_both_calls(struct onednn *dnn, const struct step *step, struct reply *reply) {
    struct call call = {0};
    double ratios[1 + TRIAL_ROUNDS];
    bool ok = build_call(dnn, step, &call, reply), runs = true;
    for (size_t i = 0; ok && i < COUNT_OF(ratios); i++) {
        double started = clock_now();
        ok = call_execute(dnn, &call, reply) && succeeded(dnnl_stream_wait(dnn->stream), reply);
        double between = clock_now();
        runs = runs && onednn_sgemm(step, dnn->threads) == dnnl_success;
        ratios[i] = (clock_now() - between) / (between - started);
    }
    call_free(&call);
    dnn->uses_sgemm = ok && runs && stats_lower_median(ratios + 1, TRIAL_ROUNDS) < 1;
    dnn->tried_groups = ok ? step->groups : 0;
    operands_clear_results(&dnn->operands);
    return ok;
}

/* The trial covers only a batch's first products, so all large batches can reuse it. */
static bool choose_call(struct onednn *dnn, struct reply *reply) {
    struct step step = dnn->operands.steps[0];
    if (step.bias || dnn->operands.product.element != ELEMENT_FP32)
        return true;
    size_t each = 1 + TRIAL_WORK / size_times(step.m, size_times(step.k, step.n));
    step.groups = size_min(step.groups, each * (size_t)dnn->threads);
    return step.groups == dnn->tried_groups || time_both_calls(dnn, &step, reply);
}

static bool prepare(void *state, size_t batch, struct reply *reply) {
    struct onednn *dnn = state;
    free_calls(dnn);
    if (!operands_prepare(&dnn->operands, batch, reply))
        return false;
    double started = clock_now();
    if (!choose_call(dnn, reply))
        return false;
    for (size_t i = 0; !dnn->uses_sgemm && i < dnn->operands.step_count; i++)
        if (!build_call(dnn, &dnn->operands.steps[i], &dnn->calls[i], reply))
            return false;
    reply_number(reply, "compile_ms", (clock_now() - started) * 1e3);
    const char *kernel = "sgemm";
    if (!dnn->uses_sgemm && !succeeded(dnnl_primitive_desc_query(
                                           dnn->calls->plan, dnnl_query_impl_info_str, 0, &kernel),
                                       reply))
        return false;
    reply_note(reply, "kernel", cJSON_CreateString(kernel));
    if (text_starts_with(kernel, "ref"))
        reply_warn(reply, "oneDNN has only its slow reference kernel for this product on this CPU");
    return true;
}

static bool infer(void *state, struct reply *reply) {
    const struct onednn *dnn = state;
    if (dnn->uses_sgemm)
        return succeeded(onednn_sgemm(dnn->operands.steps, dnn->threads), reply);
    for (size_t i = 0; i < dnn->operands.step_count; i++)
        if (!call_execute(dnn, &dnn->calls[i], reply))
            return false;
    return succeeded(dnnl_stream_wait(dnn->stream), reply);
}

static void unload(void *state) {
    struct onednn *dnn = state;
    free_calls(dnn);
    free(dnn->calls);
    operands_free(&dnn->operands);
    dnnl_stream_destroy(dnn->stream);
    dnnl_engine_destroy(dnn->engine);
}

const struct probe_backend onednn_backend = {
    .name = "onednn",
    .state_size = sizeof(struct onednn),
    .describe = describe,
    .start = start,
    .load = load,
    .prepare = prepare,
    .infer = infer,
    .output = operands_output,
    .check = operands_check,
    .unload = unload,
};
