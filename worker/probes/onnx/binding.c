#include "worker/probes/onnx/binding.h"

#include "worker/probes/kit/size.h"
#include "worker/probes/onnx/outputs.h"

enum {
    STAGING_BYTES = 16 << 20
};

bool binding_open(struct binding *binding, struct model *model, const struct card *card,
                  struct reply *reply) {
    struct runtime *runtime = &model->runtime;
    binding->model = model;
    binding->card = card;
    /* A run must not log as verbosely as its session, nor wait before the closing event is queued.
     */
    return ORT_CALL(runtime, reply,
                    CreateMemoryInfo("Cuda", OrtDeviceAllocator, card->ordinal, OrtMemTypeDefault,
                                     &binding->on_device)) &&
           ORT_CALL(
               runtime, reply,
               CreateCpuMemoryInfo(OrtDeviceAllocator, OrtMemTypeDefault, &binding->on_host)) &&
           ORT_CALL(runtime, reply, CreateRunOptions(&binding->run_options)) &&
           ORT_CALL(
               runtime, reply,
               RunOptionsSetRunLogSeverityLevel(binding->run_options, ORT_LOGGING_LEVEL_WARNING)) &&
           ORT_CALL(runtime, reply,
                    AddRunConfigEntry(binding->run_options,
                                      "disable_synchronize_execution_providers", "1")) &&
           card_allocate(card, true, STAGING_BYTES, (void **)&binding->staging, reply);
}

void binding_release(struct binding *binding) {
    if (binding->io)
        binding->model->runtime.api->ReleaseIoBinding(binding->io);
    binding->io = NULL;
    model_release_values(binding->model);
    for (size_t i = 0; i < binding->inputs.count; i++) {
        card_free(binding->card, false, binding->inputs.at[i].device);
        card_free(binding->card, true, binding->inputs.at[i].pinned);
    }
    for (size_t i = 0; i < binding->outputs.count; i++)
        card_free(binding->card, true, binding->outputs.at[i].pinned);
    binding->inputs.count = binding->outputs.count = 0;
}

void binding_close(struct binding *binding) {
    if (!binding->model)
        return;
    binding_release(binding);
    const OrtApi *api = binding->model->runtime.api;
    api->ReleaseMemoryInfo(binding->on_device);
    api->ReleaseMemoryInfo(binding->on_host);
    api->ReleaseRunOptions(binding->run_options);
    card_free(binding->card, true, binding->staging);
    free(binding->inputs.at);
    free(binding->outputs.at);
}

static struct binding_buffer *add_buffer(struct binding_buffers *buffers, void *device,
                                         size_t bytes) {
    vec_push(buffers, (struct binding_buffer){.device = device, .bytes = bytes});
    return &buffers->at[buffers->count - 1];
}

/* A chunk at a time, so that the host's memory is never the limit. */
static bool upload_in_chunks(const struct binding *binding, const struct input_tensor *tensor,
                             char *device, struct reply *reply) {
    size_t size = element_size(tensor->input->element);
    for (size_t first = 0, count; first < tensor->elements; first += count) {
        count = size_min(STAGING_BYTES / size, tensor->elements - first);
        input_fill(tensor, first, count, binding->staging);
        if (!card_upload(binding->card, device + first * size, binding->staging, count * size,
                         reply) ||
            !card_wait(binding->card, reply))
            return false;
    }
    return true;
}

static bool build_input(struct binding *binding, const struct input_tensor *tensor,
                        struct reply *reply) {
    struct binding_buffer *buffer = add_buffer(&binding->inputs, NULL, tensor->bytes);
    if (!card_allocate(binding->card, false, tensor->bytes, &buffer->device, reply) ||
        !model_wrap_input(binding->model, tensor, binding->on_device, buffer->device, reply) ||
        !upload_in_chunks(binding, tensor, buffer->device, reply))
        return false;
    return !binding->model->load->transfers ||
           (card_allocate(binding->card, true, tensor->bytes, &buffer->pinned, reply) &&
            card_download(binding->card, buffer->pinned, buffer->device, tensor->bytes, reply) &&
            card_wait(binding->card, reply));
}

bool binding_build_inputs(struct binding *binding, struct reply *reply) {
    const struct model *model = binding->model;
    for (size_t i = 0; i < model->inputs.list.count; i++) {
        struct input_tensor tensor = input_tensor(&model->inputs.list, i, model->batch);
        if (!build_input(binding, &tensor, reply))
            return false;
    }
    return true;
}

/* Strings, sequences and maps live on the host alone. */
static bool is_on_device(const struct model *model, size_t output) {
    int type = model->file.outputs.at[output].type;
    return type != ONNX_TENSOR_ELEMENT_DATA_TYPE_UNDEFINED &&
           type != ONNX_TENSOR_ELEMENT_DATA_TYPE_STRING;
}

static bool bind_names(struct binding *binding, struct reply *reply) {
    struct model *model = binding->model;
    struct runtime *runtime = &model->runtime;
    bool ok = ORT_CALL(runtime, reply, CreateIoBinding(model->session, &binding->io));
    for (size_t i = 0; ok && i < model->inputs.list.count; i++)
        ok = ORT_CALL(runtime, reply,
                      BindInput(binding->io, model->input_names[i], model->input_values[i]));
    for (size_t i = 0; ok && i < model->file.outputs.count; i++)
        ok = ORT_CALL(
            runtime, reply,
            BindOutputToDevice(binding->io, model->output_names[i],
                               is_on_device(model, i) ? binding->on_device : binding->on_host));
    return ok;
}

/* They come in the order in which they were bound. Only those on the device are kept. */
static bool take_outputs(struct binding *binding, struct reply *reply) {
    struct model *model = binding->model;
    struct runtime *runtime = &model->runtime;
    OrtAllocator *allocator;
    OrtValue **values;
    size_t count;
    if (!ORT_CALL(runtime, reply, GetAllocatorWithDefaultOptions(&allocator)) ||
        !ORT_CALL(runtime, reply, GetBoundOutputValues(binding->io, allocator, &values, &count)))
        return false;
    for (size_t i = 0; i < count; i++)
        if (is_on_device(model, i))
            model->output_values[i] = values[i];
        else
            runtime->api->ReleaseValue(values[i]);
    allocator->Free(allocator, values);
    return true;
}

static bool fix_output(struct binding *binding, size_t index, struct reply *reply) {
    struct model *model = binding->model;
    struct output_tensor tensor;
    if (!outputs_tensor(model, index, &tensor, reply))
        return false;
    if (!tensor.data)
        return true;
    struct binding_buffer *buffer = add_buffer(&binding->outputs, tensor.data, tensor.bytes);
    return ORT_CALL(
               &model->runtime, reply,
               BindOutput(binding->io, model->output_names[index], model->output_values[index])) &&
           (!model->load->transfers ||
            card_allocate(binding->card, true, tensor.bytes, &buffer->pinned, reply));
}

bool binding_bind(struct binding *binding, struct reply *reply) {
    bool ok = bind_names(binding, reply) && binding_run(binding, reply) &&
              card_wait(binding->card, reply) && take_outputs(binding, reply);
    for (size_t i = 0; ok && i < binding->model->file.outputs.count; i++)
        ok = fix_output(binding, i, reply);
    return ok;
}

bool binding_run(struct binding *binding, struct reply *reply) {
    struct model *model = binding->model;
    bool transfers = model->load->transfers;
    for (size_t i = 0; transfers && i < binding->inputs.count; i++) {
        const struct binding_buffer *input = &binding->inputs.at[i];
        if (!card_upload(binding->card, input->device, input->pinned, input->bytes, reply))
            return false;
    }
    OrtStatus *status =
        model->runtime.api->RunWithBinding(model->session, binding->run_options, binding->io);
    if (status)
        return model_fail_run(model, status, reply);
    for (size_t i = 0; transfers && i < binding->outputs.count; i++) {
        const struct binding_buffer *output = &binding->outputs.at[i];
        if (!card_download(binding->card, output->pinned, output->device, output->bytes, reply))
            return false;
    }
    return true;
}

bool binding_output(struct binding *binding, size_t position, struct output *output,
                    struct reply *reply) {
    struct output_place places[OUTPUT_MAX_VALUES];
    if (!outputs_locate(binding->model, position, output, places, reply))
        return false;
    size_t slot = sizeof(double);
    for (size_t i = 0; i < output->count; i++)
        if (!card_download(binding->card, binding->staging + i * slot, places[i].address,
                           element_size(places[i].element), reply))
            return false;
    if (!card_wait(binding->card, reply))
        return false;
    for (size_t i = 0; i < output->count; i++)
        output->at[i] = element_get(places[i].element, binding->staging + i * slot, 0);
    return true;
}
