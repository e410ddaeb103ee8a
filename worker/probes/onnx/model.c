#include "worker/probes/onnx/model.h"

#include <inttypes.h>

#include "common/records/backend.h"
#include "common/util/file.h"
#include "worker/probes/kit/size.h"
#include "worker/probes/onnx/built_in_batch.h"
#include "worker/probes/onnx/inferred_shapes.h"
#include "worker/probes/onnx/options.h"
#include "worker/probes/onnx/source_inputs.h"

bool model_start(void *state, const struct probe_load *load, struct reply *reply) {
    struct model *model = state;
    model->load = load;
    return runtime_start(&model->runtime, reply);
}

static const char **list_names(const struct onnx_values *values) {
    const char **names = memory_new(values->count, sizeof *names);
    for (size_t i = 0; i < values->count; i++)
        names[i] = values->at[i].name;
    return names;
}

/* Sets `path`, and what source_inputs_load needs to know of the source. */
static bool find_file(struct model *model, const cJSON **source, struct reply *reply) {
    model->path = json_text(model->entry, "onnx", NULL);
    *source = json_get(model->entry, "source");
    if (model->path)
        options_warn_unknown(model->load->options, reply);
    if (model->path && (!*source || json_get(*source, "input_names")))
        return true;
    if (!model->path && !json_get(model->entry, "python") && !json_get(model->entry, "hub"))
        return reply_unsupported(reply, "this backend runs onnx, python and hub models only");
    if (!(*source = conversion_read_source(&model->conversion, reply)))
        return false;
    if (!model->path) { /* the export has these settings built in */
        model->path = json_text(*source, "file", "");
        cJSON_DeleteItemFromObjectCaseSensitive(model->entry, "dims");
        cJSON_DeleteItemFromObjectCaseSensitive(model->entry, "constants");
        json_set(model->entry, "batch_dim", cJSON_Duplicate(json_get(*source, "batch_dim"), true));
        reply_text(reply, "converted_file", model->path);
    }
    return true;
}

static bool change_precision(struct model *model, struct reply *reply) {
    if (!text_equal(model->own_dtype, "fp32") || text_matches("*.ort", model->path) ||
        !backend_needs_conversion(backend_find(model->load->backend->name), model->dtype))
        return true;
    const char *path = conversion_change_precision(&model->conversion, model->path, model->dtype,
                                                   &model->inputs, reply);
    if (!path)
        return false;
    model->path = path;
    model->own_dtype = model->dtype;
    reply_text(reply, "converted_file", path);
    return true;
}

bool model_read(struct model *model, struct reply *reply) {
    const struct probe_load *load = model->load;
    const cJSON *source = NULL;
    model->entry = cJSON_Duplicate(load->model, true);
    model->conversion = conversion_start(load);
    if (load->tensor_parallel)
        return reply_unsupported(reply, "an ONNX model cannot be sharded; use parallel: data");
    if (!find_file(model, &source, reply) ||
        !onnx_file_read(model->path, &model->file, &reply->error))
        return false;
    model->own_dtype = onnx_file_dtype(&model->file);
    model->dtype = json_text(load->model, "dtype", model->own_dtype);
    reply_text(reply, "dtype", model->dtype);
    reply_text(reply, "own_dtype", model->own_dtype);
    model->input_names = list_names(&model->file.inputs);
    model->output_names = list_names(&model->file.outputs);
    model->input_values = memory_new(model->file.inputs.count, sizeof *model->input_values);
    model->output_values = memory_new(model->file.outputs.count, sizeof *model->output_values);
    if (!source_inputs_load(&model->inputs, &model->file, model->entry, source, reply))
        return false;
    conversion_warn(source, reply);
    return change_precision(model, reply);
}

bool model_refuse_dtype(const struct model *model, struct reply *reply) {
    return reply_unsupported(reply,
                             "%s cannot run this %s model in %s; convert the file to %s, or "
                             "leave dtype out",
                             model->load->backend->name, model->own_dtype, model->dtype,
                             model->dtype);
}

/* ONNX Runtime's own words for this differ by release, and some do not name the file. */
static void name_missing_weights(const struct model *model, struct reply *reply) {
    char *folder = path_folder(model->path);
    bool found = true;
    for (size_t i = 0; found && i < model->file.external_files.count; i++) {
        char *path = path_join(folder, model->file.external_files.at[i]);
        if (!(found = file_exists(path)))
            error_append(&reply->error, "; its weights file %s is missing: copy it with the model",
                         path);
        free(path);
    }
    free(folder);
}

/* Some fusions of the highest level fail on sound models, such as fp16 transformers on a CPU. */
static bool open_less_optimized(struct model *model, OrtSessionOptions *options,
                                struct reply *reply) {
    struct runtime *runtime = &model->runtime;
    struct reply second = {0};
    if (reply->failure != REPLY_FAILED ||
        json_get(model->load->options, "graph_optimization_level") ||
        !ORT_CALL(runtime, &second,
                  SetSessionGraphOptimizationLevel(options, ORT_ENABLE_EXTENDED)) ||
        !ORT_CALL(runtime, &second,
                  CreateSession(runtime->env, model->path, options, &model->session)))
        return false;
    reply_warn(reply, "Using graph_optimization_level \"extended\", because \"all\" fails: %s",
               reply->error.message);
    reply->error = (struct error){0};
    return true;
}

bool model_open_session(struct model *model, OrtSessionOptions *options,
                        struct placement *placement, struct reply *reply) {
    struct runtime *runtime = &model->runtime;
    runtime_watch_placement(runtime, placement);
    bool ok = ORT_CALL(runtime, reply,
                       CreateSession(runtime->env, model->path, options, &model->session)) ||
              open_less_optimized(model, options, reply);
    runtime_watch_placement(runtime, NULL);
    if (ok)
        inferred_shapes_note(model, reply);
    else
        name_missing_weights(model, reply);
    return ok;
}

void model_close_session(struct model *model) {
    if (model->session)
        model->runtime.api->ReleaseSession(model->session);
    model->session = NULL;
}

static void release(const struct model *model, OrtValue **values, size_t count) {
    for (size_t i = 0; values && i < count; i++)
        if (values[i]) {
            model->runtime.api->ReleaseValue(values[i]);
            values[i] = NULL;
        }
}

void model_release_outputs(struct model *model) {
    release(model, model->output_values, model->file.outputs.count);
}

void model_release_values(struct model *model) {
    release(model, model->input_values, model->file.inputs.count);
    model_release_outputs(model);
}

bool model_begin_batch(struct model *model, size_t batch, struct reply *reply) {
    int64_t fixed = model->inputs.plan.fixed_batch;
    if (fixed && batch != (size_t)fixed)
        return reply_failed(reply, "the model's batch size is fixed at %" PRId64, fixed);
    atomic_store(&model->runtime.logged_oom, false);
    model->batch = batch;
    model_inputs_note_defaults(&model->inputs, reply);
    return true;
}

bool model_wrap_input(struct model *model, const struct input_tensor *tensor,
                      const OrtMemoryInfo *where, void *data, struct reply *reply) {
    const struct input *input = tensor->input;
    ONNXTensorElementDataType type = (ONNXTensorElementDataType)input->declared->type;
    OrtValue **value = &model->input_values[input - model->inputs.list.at];
    return ORT_CALL(&model->runtime, reply,
                    CreateTensorWithDataAsOrtValue(where, data, tensor->bytes, tensor->dims,
                                                   input->rank, type, value));
}

static bool fill_strings(struct runtime *runtime, const struct input_tensor *tensor,
                         OrtValue *value, struct reply *reply) {
    const char **strings = size_allocate(tensor->bytes, reply);
    if (!strings)
        return false;
    input_fill(tensor, 0, tensor->elements, strings);
    bool ok = ORT_CALL(runtime, reply, FillStringTensor(value, strings, tensor->elements));
    free(strings);
    return ok;
}

bool model_fill_host_input(struct model *model, const struct input_tensor *tensor, OrtValue **value,
                           struct reply *reply) {
    struct runtime *runtime = &model->runtime;
    const struct input *input = tensor->input;
    ONNXTensorElementDataType type = (ONNXTensorElementDataType)input->declared->type;
    OrtAllocator *allocator;
    void *data;
    if (!*value &&
        !(ORT_CALL(runtime, reply, GetAllocatorWithDefaultOptions(&allocator)) &&
          ORT_CALL(runtime, reply,
                   CreateTensorAsOrtValue(allocator, tensor->dims, input->rank, type, value))))
        return false;
    if (input->element == ELEMENT_STRING)
        return fill_strings(runtime, tensor, *value, reply);
    if (!ORT_CALL(runtime, reply, GetTensorMutableData(*value, &data)))
        return false;
    input_fill(tensor, 0, tensor->elements, data);
    return true;
}

bool model_fail_run(struct model *model, OrtStatus *status, struct reply *reply) {
    runtime_fail(&model->runtime, status, reply);
    if (reply->failure != REPLY_FAILED)
        return false;
    if (!model->sought_built_in_batch && !model->inputs.plan.fixed_batch)
        model->built_in_batch = built_in_batch_find(model, reply->error.message);
    model->sought_built_in_batch = true;
    if (model->built_in_batch && model->built_in_batch != model->batch) {
        reply_number(reply, "fixed_batch", (double)model->built_in_batch);
        error_append(
            &reply->error,
            "; the export has batch %zu built in, although its inputs claim a dynamic batch axis; "
            "to sweep, export it anew without that constant (in PyTorch: x.reshape(x.shape[0], -1) "
            "for x.reshape(%zu, -1), and torch.onnx.export with dynamic_axes or dynamic_shapes)",
            model->built_in_batch, model->built_in_batch);
    } else if (!model->inputs.samples.format) {
        error_append(&reply->error, "; this was on generated inputs, so check `dims` and "
                                    "`batch_dim`, or give samples in `inputs`");
    }
    return false;
}

void model_free(struct model *model) {
    model_release_values(model);
    model_close_session(model);
    runtime_stop(&model->runtime);
    free(model->footprints.sizes.at);
    free(model->input_values);
    free(model->output_values);
    free(model->input_names);
    free(model->output_names);
    model_inputs_free(&model->inputs);
    onnx_file_free(&model->file);
    conversion_free(&model->conversion);
    cJSON_Delete(model->entry);
}
