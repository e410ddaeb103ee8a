/* I/O binding, for tensors of numbers on the device and inputs of strings on the host. */
#include <stdio.h>

#include "common/util/memory.h"
#include "common/util/text.h"
#include "tests/doubles/onnxruntime/double.h"

enum {
    MAX_BOUND = 8,
    MAX_RANK = 8
};

struct tensor {
    void *data;
    ONNXTensorElementDataType type;
    size_t rank, elements, bytes;
    int64_t dims[MAX_RANK];
};

struct OrtIoBinding {
    const char *input_names[MAX_BOUND], *output_names[MAX_BOUND];
    struct tensor inputs[MAX_BOUND], outputs[MAX_BOUND]; /* it owns the outputs' memory */
    const OrtValue *strings[MAX_BOUND]; /* for the inputs that are strings; borrowed */
    size_t input_count, output_count;
    const OrtMemoryInfo *device;
};

/* For conditions that only a bug in the probe can break. */
static void require(bool condition, const char *what) {
    if (!condition) {
        fprintf(stderr, "double: misuse: %s\n", what);
        abort();
    }
}

#define REAL(call) require(!pretend.real->call, #call)
#define CUDA(call) require((call) == cudaSuccess, #call)

static struct tensor describe(const OrtValue *value) {
    static const size_t sizes[] = {0, 4, 1, 1, 2, 2, 4, 8, 0, 1, 2, 8, 4, 8};
    struct tensor tensor = {0};
    OrtTensorTypeAndShapeInfo *info;
    REAL(GetTensorTypeAndShape(value, &info));
    REAL(GetTensorElementType(info, &tensor.type));
    REAL(GetDimensionsCount(info, &tensor.rank));
    require(tensor.rank <= MAX_RANK && tensor.type < COUNT_OF(sizes), "a tensor beyond the double");
    REAL(GetDimensions(info, tensor.dims, tensor.rank));
    REAL(GetTensorShapeElementCount(info, &tensor.elements));
    REAL(GetTensorMutableData((OrtValue *)value, &tensor.data));
    pretend.real->ReleaseTensorTypeAndShapeInfo(info);
    tensor.bytes = tensor.elements * sizes[tensor.type];
    return tensor;
}

static void require_device(const OrtMemoryInfo *where) {
    const char *name;
    int ordinal, current;
    REAL(MemoryInfoGetName(where, &name));
    REAL(MemoryInfoGetId(where, &ordinal));
    CUDA(cudaGetDevice(&current));
    require(text_equal(name, "Cuda") && ordinal == current,
            "a tensor is not on the current device");
}

static OrtStatus *create_binding(OrtSession *session, OrtIoBinding **binding) {
    (void)session;
    *binding = memory_new(1, sizeof **binding);
    return NULL;
}

static void release_binding(OrtIoBinding *binding) {
    for (size_t i = 0; i < binding->output_count; i++)
        cudaFree(binding->outputs[i].data);
    free(binding);
}

static OrtStatus *bind_input(OrtIoBinding *binding, const char *name, const OrtValue *value) {
    const OrtMemoryInfo *where;
    REAL(GetTensorMemoryInfo(value, &where));
    require(binding->input_count < MAX_BOUND, "more inputs than the double holds");
    if (describe(value).type == ONNX_TENSOR_ELEMENT_DATA_TYPE_STRING)
        binding->strings[binding->input_count] = value;
    else
        require_device(where);
    binding->input_names[binding->input_count] = name;
    binding->inputs[binding->input_count++] = describe(value);
    return NULL;
}

static OrtStatus *bind_output_to_device(OrtIoBinding *binding, const char *name,
                                        const OrtMemoryInfo *where) {
    require_device(where);
    require(binding->output_count < MAX_BOUND, "more outputs than the double holds");
    binding->device = where;
    binding->output_names[binding->output_count++] = name;
    return NULL;
}

static OrtStatus *bind_output(OrtIoBinding *binding, const char *name, const OrtValue *value) {
    bool found = false;
    for (size_t i = 0; i < binding->output_count; i++)
        if (text_equal(name, binding->output_names[i]))
            found = binding->outputs[i].data == describe(value).data;
    require(found, "an output is bound to another's memory");
    return NULL;
}

static OrtStatus *get_outputs(const OrtIoBinding *binding, OrtAllocator *allocator,
                              OrtValue ***values, size_t *count) {
    *count = binding->output_count;
    *values = allocator->Alloc(allocator, *count * sizeof **values);
    for (size_t i = 0; i < *count; i++) {
        const struct tensor *output = &binding->outputs[i];
        REAL(CreateTensorWithDataAsOrtValue(binding->device, output->data, output->bytes,
                                            output->dims, output->rank, output->type,
                                            &(*values)[i]));
    }
    return NULL;
}

static OrtValue *fetch(const struct tensor *input) {
    OrtAllocator *allocator;
    OrtValue *value;
    REAL(GetAllocatorWithDefaultOptions(&allocator));
    REAL(CreateTensorAsOrtValue(allocator, input->dims, input->rank, input->type, &value));
    CUDA(cudaMemcpyAsync(describe(value).data, input->data, input->bytes, cudaMemcpyDeviceToHost,
                         pretend.stream));
    CUDA(cudaStreamSynchronize(pretend.stream));
    return value;
}

static OrtStatus *put_back(struct tensor *output, const OrtValue *value) {
    struct tensor computed = describe(value);
    if (!output->data) {
        *output = computed;
        if (cudaMalloc(&output->data, computed.bytes) != cudaSuccess) {
            output->data = NULL;
            return pretend.real->CreateStatus(
                ORT_FAIL, "Failed to allocate memory for requested buffer of size ...");
        }
    }
    CUDA(cudaMemcpyAsync(output->data, computed.data, computed.bytes, cudaMemcpyHostToDevice,
                         pretend.stream));
    return NULL;
}

static OrtStatus *run_with_binding(OrtSession *session, const OrtRunOptions *options,
                                   const OrtIoBinding *given) {
    OrtIoBinding *binding = (OrtIoBinding *)given;
    require(pretend.provider && pretend.stream, "the provider is not on the probe's stream");
    OrtStatus *status = pretend.engines && !pretend.has_run
                            ? providers_use_engine(binding->inputs[0].elements)
                            : NULL;
    pretend.has_run = true;
    OrtValue *inputs[MAX_BOUND] = {0}, *outputs[MAX_BOUND] = {0};
    for (size_t i = 0; i < binding->input_count; i++)
        inputs[i] =
            binding->strings[i] ? (OrtValue *)binding->strings[i] : fetch(&binding->inputs[i]);
    if (!status)
        status = pretend.real->Run(session, options, binding->input_names,
                                   (const OrtValue **)inputs, binding->input_count,
                                   binding->output_names, binding->output_count, outputs);
    for (size_t i = 0; !status && i < binding->output_count; i++)
        status = put_back(&binding->outputs[i], outputs[i]);
    for (size_t i = 0; i < MAX_BOUND; i++) {
        if (!binding->strings[i])
            pretend.real->ReleaseValue(inputs[i]);
        pretend.real->ReleaseValue(outputs[i]);
    }
    return status;
}

void binding_install(OrtApi *api) {
    api->CreateIoBinding = create_binding;
    api->ReleaseIoBinding = release_binding;
    api->BindInput = bind_input;
    api->BindOutputToDevice = bind_output_to_device;
    api->BindOutput = bind_output;
    api->GetBoundOutputValues = get_outputs;
    api->RunWithBinding = run_with_binding;
}
