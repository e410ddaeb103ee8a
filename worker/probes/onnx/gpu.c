/* onnx-cuda and onnx-tensorrt. */
#include "common/util/clock.h"
#include "worker/probes/onnx/backends.h"
#include "worker/probes/onnx/binding.h"
#include "worker/probes/onnx/engines.h"
#include "worker/probes/onnx/providers.h"

/* How long the model runs before it is timed, to bring up the clocks of a card that has had no work
 * for IDLE_SECONDS. */
#define WARM_SECONDS 0.25
#define IDLE_SECONDS 2.0

struct gpu {
    struct model model;
    struct card card;
    struct binding binding;
    struct placement placement;
    double last_busy; /* 0 before the first batch */
};

static bool open_session(struct gpu *gpu, const char *engines, struct reply *reply) {
    struct model *model = &gpu->model;
    OrtSessionOptions *options = NULL;
    placement_free(&gpu->placement);
    model->runtime.placement = &gpu->placement;
    bool ok = providers_make_options(model, &gpu->card, engines, &options, reply) &&
              model_open_session(model, options, reply);
    model->runtime.placement = NULL;
    model->runtime.api->ReleaseSessionOptions(options);
    return ok && placement_report(&gpu->placement, reply);
}

/* Making options is what loads a provider's libraries, and shows that one is missing. */
static bool load_providers(struct gpu *gpu, struct reply *reply) {
    OrtSessionOptions *options = NULL;
    bool ok = providers_make_options(&gpu->model, &gpu->card, gpu->model.load->cache_dir, &options,
                                     reply);
    gpu->model.runtime.api->ReleaseSessionOptions(options);
    return ok;
}

/* An engine, like a captured CUDA graph, fits one shape. */
static bool needs_session_per_batch(const struct model *model) {
    return providers_use_tensorrt(model) ||
           json_get(json_get(model->load->options, "cuda"), "enable_cuda_graph");
}

static bool load(void *state, const struct probe_load *load, struct reply *reply) {
    struct gpu *gpu = state;
    struct model *model = &gpu->model;
    gpu->placement.provider = ((const struct provider *)load->backend->variant)->name;
    return model_read(model, reply) && providers_choose_precision(model, reply) &&
           card_find(&gpu->card, load->device_id, reply) && load_providers(gpu, reply) &&
           card_open(&gpu->card, load->flush_l2, reply) &&
           providers_check_card(model, &gpu->card, reply) &&
           binding_open(&gpu->binding, model, &gpu->card, reply) &&
           (needs_session_per_batch(model) || open_session(gpu, NULL, reply));
}

/* TensorRT builds its engine in the session's first run, for the shapes that it then sees. */
static bool compile(struct gpu *gpu, struct reply *reply) {
    double started = clock_now();
    struct engines engines = {0};
    bool ok =
        (!providers_use_tensorrt(&gpu->model) || engines_open(&engines, &gpu->model, reply)) &&
        open_session(gpu, engines_folder(&engines), reply) && binding_bind(&gpu->binding, reply);
    engines_close(&engines, ok);
    reply_number(reply, "compile_ms", (clock_now() - started) * 1e3);
    return ok;
}

static bool warm_clocks(struct gpu *gpu, struct reply *reply) {
    for (double end = clock_now() + WARM_SECONDS; clock_now() < end;)
        if (!binding_run(&gpu->binding, reply) || !card_wait(&gpu->card, reply))
            return false;
    return true;
}

static bool prepare(void *state, size_t batch, struct reply *reply) {
    struct gpu *gpu = state;
    bool per_batch = needs_session_per_batch(&gpu->model);
    binding_release(&gpu->binding);
    if (per_batch)
        model_close_session(&gpu->model);
    if (!model_begin_batch(&gpu->model, batch, reply) ||
        !binding_build_inputs(&gpu->binding, reply))
        return false;
    double started = clock_now();
    if (per_batch
            ? !compile(gpu, reply)
            : !placement_report(&gpu->placement, reply) || !binding_bind(&gpu->binding, reply))
        return false;
    /* The card waits while an engine is built, but a slow first inference has warmed it itself. */
    bool idle =
        !gpu->last_busy || (per_batch ? clock_now() : started) - gpu->last_busy > IDLE_SECONDS;
    bool ok = !idle || warm_clocks(gpu, reply);
    gpu->last_busy = clock_now();
    return ok;
}

static bool before_sample(void *state, struct reply *reply) {
    return card_begin_sample(&((struct gpu *)state)->card, reply);
}

static bool infer(void *state, struct reply *reply) {
    struct gpu *gpu = state;
    return binding_run(&gpu->binding, reply) && card_end_sample(&gpu->card, reply);
}

static bool device_ms(void *state, double *ms, struct reply *reply) {
    return card_sample_ms(&((struct gpu *)state)->card, ms, reply);
}

static bool after_run(void *state, struct reply *reply) {
    struct gpu *gpu = state;
    gpu->last_busy = clock_now();
    return card_report_memory(&gpu->card, reply);
}

static bool output(void *state, size_t position, struct output *output, struct reply *reply) {
    return binding_output(&((struct gpu *)state)->binding, position, output, reply);
}

static void unload(void *state) {
    struct gpu *gpu = state;
    binding_close(&gpu->binding);
    model_free(&gpu->model);
    card_close(&gpu->card);
    placement_free(&gpu->placement);
}

#define GPU_BACKEND(backend_name, provider)                                                        \
    {                                                                                              \
        .name = (backend_name), .variant = &(provider), .state_size = sizeof(struct gpu),          \
        .describe = runtime_describe, .start = model_start, .load = load, .prepare = prepare,      \
        .before_sample = before_sample, .infer = infer, .device_ms = device_ms,                    \
        .after_run = after_run, .output = output, .unload = unload,                                \
    }

const struct probe_backend onnx_cuda_backend = GPU_BACKEND("onnx-cuda", providers_cuda);
const struct probe_backend onnx_tensorrt_backend = GPU_BACKEND("onnx-tensorrt", providers_tensorrt);
