/* onnx-cpu. */
#include <malloc.h>

#include "worker/probes/kit/host_memory.h"
#include "worker/probes/kit/size.h"
#include "worker/probes/onnx/backends.h"
#include "worker/probes/onnx/options.h"
#include "worker/probes/onnx/outputs.h"

struct cpu {
    struct model model;
    OrtMemoryInfo *host;
    VEC(void *) buffers;
};

/* The allocator would keep the pages that loading, or an earlier session, has freed. */
static bool open_session(struct model *model, struct reply *reply) {
    OrtSessionOptions *options = NULL;
    model_close_session(model);
    bool ok = options_make(&model->runtime, model->load, &options, reply) &&
              model_open_session(model, options, NULL, reply);
    model->runtime.api->ReleaseSessionOptions(options);
    malloc_trim(0);
    return ok;
}

static bool load(void *state, const struct probe_load *load, struct reply *reply) {
    (void)load;
    struct cpu *cpu = state;
    struct model *model = &cpu->model;
    return model_read(model, reply) &&
           (text_equal(model->dtype, model->own_dtype) || model_refuse_dtype(model, reply)) &&
           ORT_CALL(&model->runtime, reply,
                    CreateCpuMemoryInfo(OrtDeviceAllocator, OrtMemTypeDefault, &cpu->host)) &&
           open_session(model, reply);
}

static void release_batch(struct cpu *cpu) {
    model_release_values(&cpu->model);
    while (cpu->buffers.count)
        free(cpu->buffers.at[--cpu->buffers.count]);
}

static bool build_batch(struct cpu *cpu, size_t batch, struct reply *reply) {
    struct model *model = &cpu->model;
    release_batch(cpu);
    if (!model_begin_batch(model, batch, reply))
        return false;
    for (size_t i = 0; i < model->inputs.list.count; i++) {
        struct input_tensor tensor = input_tensor(&model->inputs.list, i, batch);
        if (tensor.input->element == ELEMENT_STRING) {
            if (!model_fill_host_input(model, &tensor, &model->input_values[i], reply))
                return false;
            continue;
        }
        void *buffer = size_allocate(tensor.bytes, reply);
        if (!buffer)
            return false;
        vec_push(&cpu->buffers, buffer);
        input_fill(&tensor, 0, tensor.elements, buffer);
        if (!model_wrap_input(model, &tensor, cpu->host, buffer, reply))
            return false;
    }
    return true;
}

static bool prepare(void *state, size_t batch, struct reply *reply) {
    struct model *model = state;
    release_batch(state);
    bool renew = footprints_begin(&model->footprints, batch) || !model->session;
    return (!renew || open_session(model, reply)) && build_batch(state, batch, reply);
}

static bool after_run(void *state, struct reply *reply) {
    host_memory_report_peak(reply);
    footprints_report(&((struct model *)state)->footprints, reply);
    return true;
}

/* Outputs are allocated anew, as in a user's loop: their shapes may depend on the data. */
static bool infer(void *state, struct reply *reply) {
    struct model *model = state;
    model_release_outputs(model);
    OrtStatus *status = model->runtime.api->Run(model->session, NULL, model->input_names,
                                                (const OrtValue *const *)model->input_values,
                                                model->inputs.list.count, model->output_names,
                                                model->file.outputs.count, model->output_values);
    return !status || model_fail_run(model, status, reply);
}

static bool read_places(const void *backend, const struct output_place *places, size_t count,
                        double *values, struct reply *reply) {
    (void)backend, (void)reply;
    for (size_t i = 0; i < count; i++)
        values[i] = element_get(places[i].element, places[i].address, 0);
    return true;
}

static bool output(void *state, size_t position, struct output *output, struct reply *reply) {
    struct output_place places[OUTPUT_MAX_VALUES];
    return outputs_locate(state, position, output, places, reply) &&
           read_places(NULL, places, output->count, output->at, reply);
}

static bool infer_items(void *state, const struct item_order *order, struct reply *reply) {
    struct model *model = state;
    model->inputs.list.order = order;
    bool ok = build_batch(state, model->batch, reply);
    model->inputs.list.order = NULL;
    return ok && infer(state, reply) && outputs_report_shapes(model, reply);
}

static bool values(void *state, size_t output, double *indices, size_t count, struct reply *reply) {
    return outputs_values(state, output, indices, count, read_places, NULL, reply);
}

static void unload(void *state) {
    struct cpu *cpu = state;
    release_batch(cpu);
    free(cpu->buffers.at);
    if (cpu->host)
        cpu->model.runtime.api->ReleaseMemoryInfo(cpu->host);
    model_free(&cpu->model);
}

static const struct provider provider = {"CPUExecutionProvider", RUNTIME_OLDEST_RELEASE, false};

const struct probe_backend onnx_cpu_backend = {
    .name = "onnx-cpu",
    .variant = &provider,
    .state_size = sizeof(struct cpu),
    .describe = runtime_describe,
    .start = model_start,
    .load = load,
    .prepare = prepare,
    .infer = infer,
    .after_run = after_run,
    .output = output,
    .infer_items = infer_items,
    .values = values,
    .unload = unload,
};
