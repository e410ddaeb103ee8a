#include "worker/probes/onnx/binding.h"

#include "worker/probes/kit/size.h"

enum {
    STAGING_BYTES = 16 << 20
};

bool binding_open(struct binding *binding, struct model *model, const struct gpu *gpu,
                  struct reply *reply) {
    struct runtime *runtime = &model->runtime;
    binding->model = model;
    binding->gpu = runtime->gpu = gpu;
    /* A run must log less than its session, and must not wait before the end event is queued. */
    return ORT_CALL(runtime, reply,
                    CreateMemoryInfo("Cuda", OrtDeviceAllocator, gpu->ordinal, OrtMemTypeDefault,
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
           (binding->staging = gpu_allocate(gpu, GPU_PINNED, STAGING_BYTES, reply));
}

void binding_release(struct binding *binding) {
    if (binding->io)
        binding->model->runtime.api->ReleaseIoBinding(binding->io);
    binding->io = NULL;
    model_release_values(binding->model);
    for (size_t i = 0; i < binding->inputs.count; i++) {
        gpu_free(binding->gpu, GPU_DEVICE, binding->inputs.at[i].device);
        gpu_free(binding->gpu, GPU_PINNED, binding->inputs.at[i].pinned);
    }
    for (size_t i = 0; i < binding->outputs.count; i++)
        gpu_free(binding->gpu, GPU_PINNED, binding->outputs.at[i].pinned);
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
    gpu_free(binding->gpu, GPU_PINNED, binding->staging);
    free(binding->inputs.at);
    free(binding->outputs.at);
}

/* In chunks, so that the host's memory never limits a batch. */
static bool upload_in_chunks(const struct binding *binding, const struct input_tensor *tensor,
                             char *device, struct reply *reply) {
    size_t size = element_size(tensor->input->element);
    for (size_t first = 0, count; first < tensor->elements; first += count) {
        count = size_min(STAGING_BYTES / size, tensor->elements - first);
        input_fill(tensor, first, count, binding->staging);
        if (!gpu_copy(binding->gpu, device + first * size, binding->staging, count * size,
                      GPU_TO_DEVICE, reply) ||
            !gpu_wait(binding->gpu, reply))
            return false;
    }
    return true;
}

static bool fill_input(const struct binding *binding, const struct input_tensor *tensor,
                       const struct binding_buffer *buffer, struct reply *reply) {
    const struct gpu *gpu = binding->gpu;
    return upload_in_chunks(binding, tensor, buffer->device, reply) &&
           (!buffer->pinned ||
            (gpu_copy(gpu, buffer->pinned, buffer->device, buffer->bytes, GPU_TO_HOST, reply) &&
             gpu_wait(gpu, reply)));
}

static bool build_input(struct binding *binding, const struct input_tensor *tensor,
                        struct reply *reply) {
    const struct gpu *gpu = binding->gpu;
    size_t bytes = tensor->bytes;
    void *device = gpu_allocate(gpu, GPU_DEVICE, bytes, reply);
    vec_push(&binding->inputs, (struct binding_buffer){device, NULL, bytes});
    struct binding_buffer *buffer = &binding->inputs.at[binding->inputs.count - 1];
    return device && model_wrap_input(binding->model, tensor, binding->on_device, device, reply) &&
           (!binding->model->load->transfers ||
            (buffer->pinned = gpu_allocate(gpu, GPU_PINNED, bytes, reply))) &&
           fill_input(binding, tensor, buffer, reply);
}

bool binding_build_inputs(struct binding *binding, struct reply *reply) {
    struct model *model = binding->model;
    for (size_t i = 0; i < model->inputs.list.count; i++) {
        struct input_tensor tensor = input_tensor(&model->inputs.list, i, model->batch);
        if (tensor.input->element == ELEMENT_STRING
                ? !model_fill_host_input(model, &tensor, &model->input_values[i], reply)
                : !build_input(binding, &tensor, reply))
            return false;
    }
    return true;
}

/* Strings, sequences and maps exist only on the host. */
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

/* The outputs come in the order of binding. */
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
        model->output_values[i] = values[i];
    allocator->Free(allocator, values);
    return true;
}

static bool bind_output(struct binding *binding, size_t index, struct reply *reply) {
    struct model *model = binding->model;
    struct output_tensor tensor;
    if (!outputs_tensor(model, index, &tensor, reply))
        return false;
    if (!tensor.data)
        return true;
    void *pinned = NULL;
    bool ok = ORT_CALL(&model->runtime, reply,
                       BindOutput(binding->io, model->output_names[index],
                                  model->output_values[index])) &&
              (!model->load->transfers ||
               (pinned = gpu_allocate(binding->gpu, GPU_PINNED, tensor.bytes, reply)));
    vec_push(&binding->outputs, (struct binding_buffer){tensor.data, pinned, tensor.bytes});
    return ok;
}

bool binding_bind(struct binding *binding, struct reply *reply) {
    bool ok = bind_names(binding, reply) && binding_run(binding, reply) &&
              gpu_wait(binding->gpu, reply) && take_outputs(binding, reply);
    for (size_t i = 0; ok && i < binding->model->file.outputs.count; i++)
        ok = bind_output(binding, i, reply);
    return ok;
}

bool binding_run(struct binding *binding, struct reply *reply) {
    struct model *model = binding->model;
    const struct gpu *gpu = binding->gpu;
    bool transfers = model->load->transfers;
    for (size_t i = 0; transfers && i < binding->inputs.count; i++) {
        const struct binding_buffer *input = &binding->inputs.at[i];
        if (!gpu_copy(gpu, input->device, input->pinned, input->bytes, GPU_TO_DEVICE, reply))
            return false;
    }
    OrtStatus *status =
        model->runtime.api->RunWithBinding(model->session, binding->run_options, binding->io);
    if (status)
        return model_fail_run(model, status, reply);
    for (size_t i = 0; transfers && i < binding->outputs.count; i++) {
        const struct binding_buffer *output = &binding->outputs.at[i];
        if (!gpu_copy(gpu, output->pinned, output->device, output->bytes, GPU_TO_HOST, reply))
            return false;
    }
    return true;
}

bool binding_run_in_place(struct binding *binding, struct reply *reply) {
    struct model *model = binding->model;
    const struct binding_buffer *buffer = binding->inputs.at;
    for (size_t i = 0; i < model->inputs.list.count; i++) {
        struct input_tensor tensor = input_tensor(&model->inputs.list, i, model->batch);
        if (tensor.input->element == ELEMENT_STRING
                ? !model_fill_host_input(model, &tensor, &model->input_values[i], reply)
                : !fill_input(binding, &tensor, buffer++, reply))
            return false;
    }
    return binding_run(binding, reply) && gpu_wait(binding->gpu, reply);
}

bool binding_read(const void *backend, const struct output_place *places, size_t count,
                  double *values, struct reply *reply) {
    const struct binding *binding = backend;
    size_t slot = sizeof(double);
    if (count > STAGING_BYTES / slot)
        return reply_failed(reply, "at most %zu values can be read at once", STAGING_BYTES / slot);
    for (size_t i = 0; i < count; i++)
        if (!gpu_copy(binding->gpu, binding->staging + i * slot, places[i].address,
                      element_size(places[i].element), GPU_TO_HOST, reply))
            return false;
    if (!gpu_wait(binding->gpu, reply))
        return false;
    for (size_t i = 0; i < count; i++)
        values[i] = element_get(places[i].element, binding->staging + i * slot, 0);
    return true;
}
