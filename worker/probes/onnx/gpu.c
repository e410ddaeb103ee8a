/* onnx-cuda and onnx-tensorrt. */
#include "common/util/clock.h"
#include "worker/probes/gpu/sampler.h"
#include "worker/probes/onnx/backends.h"
#include "worker/probes/onnx/binding.h"
#include "worker/probes/onnx/engines.h"
#include "worker/probes/onnx/libraries.h"
#include "worker/probes/onnx/providers.h"

struct onnx_gpu {
    struct sampler sampler;
    struct model model;
    struct gpu gpu;
    struct binding binding;
    struct placement placement;
    size_t session_batch; /* the first size that the session ran */
};

static bool open_session(struct onnx_gpu *self, const char *engines, struct reply *reply) {
    struct model *model = &self->model;
    OrtSessionOptions *options = NULL;
    placement_free(&self->placement);
    bool ok = providers_make_options(model, &self->gpu, engines, &options, reply) &&
              model_open_session(model, options, &self->placement, reply);
    model->runtime.api->ReleaseSessionOptions(options);
    return ok && placement_report(&self->placement, reply);
}

/* Making the options loads the providers, and finds a wrong option before any engine is built. */
static bool load_providers(struct onnx_gpu *self, struct reply *reply) {
    struct model *model = &self->model;
    OrtSessionOptions *options = NULL;
    bool ok = providers_make_options(model, &self->gpu, model->load->cache_dir, &options, reply);
    model->runtime.api->ReleaseSessionOptions(options);
    return ok;
}

static bool captures_graph(const struct model *model) {
    return json_get(json_get(model->load->options, "cuda"), "enable_cuda_graph") ||
           json_get(json_get(model->load->options, "tensorrt"), "trt_cuda_graph_enable");
}

/* An engine, like a captured CUDA graph, fits one shape. */
static bool needs_session_per_batch(const struct model *model) {
    return providers_use_tensorrt(model) || captures_graph(model);
}

static bool start(void *state, const struct probe_load *load, struct reply *reply) {
    return model_start(&((struct onnx_gpu *)state)->model, load, reply);
}

static bool launch(void *state, struct reply *reply) {
    return binding_run(&((struct onnx_gpu *)state)->binding, reply);
}

static bool load(void *state, const struct probe_load *load, struct reply *reply) {
    struct onnx_gpu *self = state;
    struct model *model = &self->model;
    self->placement.provider = ((const struct provider *)load->backend->variant)->name;
    struct gpu *gpu = &self->gpu;
    reply_set(reply, "memory_is_total", cJSON_CreateTrue());
    return model_read(model, reply) && providers_choose_precision(model, reply) &&
           libraries_check(&model->runtime, providers_use_tensorrt(model), reply) &&
           gpu_find(gpu, load->device_id, reply) && load_providers(self, reply) &&
           gpu_select(gpu, reply) && gpu_report_version(gpu, reply) &&
           gpu_check_dtype(gpu, model->dtype, reply) && gpu_create_stream(gpu, false, reply) &&
           sampler_open(&self->sampler, gpu, load->flush_l2, launch, reply) &&
           binding_open(&self->binding, model, gpu, reply) &&
           (needs_session_per_batch(model) || open_session(self, NULL, reply));
}

/* TensorRT builds its engine in the session's first run, for the shapes that it then sees. */
static bool compile(struct onnx_gpu *self, struct reply *reply) {
    double started = clock_now();
    struct engines engines = {0};
    bool ok =
        (!providers_use_tensorrt(&self->model) || engines_open(&engines, &self->model, reply)) &&
        open_session(self, engines_folder(&engines), reply) && binding_bind(&self->binding, reply);
    engines_close(&engines, ok);
    reply_number(reply, "compile_ms", (clock_now() - started) * 1e3);
    return ok;
}

/* The first run shows what a size needs. From the second on, ONNX Runtime also asks for one block
 * for all the tensors (enable_mem_pattern), but does without it if there is no room. */
static bool settle_footprint(struct onnx_gpu *self, struct reply *reply) {
    const struct gpu *gpu = &self->gpu;
    size_t available = 0, total = 0;
    if (!gpu_check(gpu, gpu->MemGetInfo(&available, &total), "reading the memory in use", reply))
        return false;
    footprints_settle(&self->model.footprints, (double)(total - available));
    return true;
}

static bool prepare(void *state, size_t batch, struct reply *reply) {
    struct onnx_gpu *self = state;
    bool per_batch = needs_session_per_batch(&self->model);
    binding_release(&self->binding);
    /* An arena that grew for a smaller size holds pieces that a larger one cannot use. */
    bool outgrown = self->session_batch && batch > self->session_batch;
    if (footprints_begin(&self->model.footprints, batch) || per_batch || outgrown)
        model_close_session(&self->model);
    if (!self->model.session || !self->session_batch)
        self->session_batch = batch;
    if (!model_begin_batch(&self->model, batch, reply) ||
        (!per_batch && !self->model.session && !open_session(self, NULL, reply)) ||
        !binding_build_inputs(&self->binding, reply))
        return false;
    if (per_batch
            ? !compile(self, reply)
            : !placement_report(&self->placement, reply) || !binding_bind(&self->binding, reply))
        return false;
    return sampler_end_prepare(&self->sampler, reply) && settle_footprint(self, reply);
}

static bool after_run(void *state, struct reply *reply) {
    struct onnx_gpu *self = state;
    if (!sampler_after_run(state, reply))
        return false;
    footprints_report(&self->model.footprints, reply);
    return true;
}

static bool output(void *state, size_t position, struct output *output, struct reply *reply) {
    struct onnx_gpu *self = state;
    struct output_place places[OUTPUT_MAX_VALUES];
    return outputs_locate(&self->model, position, output, places, reply) &&
           binding_read(&self->binding, places, output->count, output->at, reply);
}

/* Other items may give outputs of other shapes, so the tensors are bound anew where they can be. */
static bool infer_items(void *state, const struct item_order *order, struct reply *reply) {
    struct onnx_gpu *self = state;
    struct binding *binding = &self->binding;
    bool in_place = captures_graph(&self->model);
    if (!in_place)
        binding_release(binding);
    self->model.inputs.list.order = order;
    bool ok = in_place ? binding_run_in_place(binding, reply)
                       : binding_build_inputs(binding, reply) && binding_bind(binding, reply);
    self->model.inputs.list.order = NULL;
    return ok && outputs_report_shapes(&self->model, reply);
}

static bool values(void *state, size_t output, double *indices, size_t count, struct reply *reply) {
    struct onnx_gpu *self = state;
    return outputs_values(&self->model, output, indices, count, binding_read, &self->binding,
                          reply);
}

static void unload(void *state) {
    struct onnx_gpu *self = state;
    binding_close(&self->binding);
    model_free(&self->model);
    sampler_close(&self->sampler);
    gpu_close(&self->gpu);
    placement_free(&self->placement);
}

#define GPU_BACKEND(backend_name, provider)                                                        \
    {                                                                                              \
        .name = (backend_name), .variant = &(provider), .state_size = sizeof(struct onnx_gpu),     \
        .describe = runtime_describe, .inspect = libraries_inspect, .start = start, .load = load,  \
        .prepare = prepare, .before_run = sampler_before_run, SAMPLER_CALLBACKS,                   \
        .after_run = after_run, .output = output, .infer_items = infer_items, .values = values,    \
        .unload = unload,                                                                          \
    }

const struct probe_backend onnx_cuda_backend = GPU_BACKEND("onnx-cuda", providers_cuda);
const struct probe_backend onnx_tensorrt_backend = GPU_BACKEND("onnx-tensorrt", providers_tensorrt);
