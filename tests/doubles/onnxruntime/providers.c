#include <stdio.h>

#include "common/util/file.h"
#include "common/util/memory.h"
#include "tests/doubles/onnxruntime/double.h"

struct options {
    cudaStream_t stream;
    char *engines;
};

struct OrtCUDAProviderOptionsV2 {
    struct options options;
};

struct OrtTensorRTProviderOptionsV2 {
    struct options options;
};

static char *names[] = {"TensorrtExecutionProvider", "CUDAExecutionProvider",
                        "CPUExecutionProvider"};

static OrtStatus *failure(const char *message) {
    return pretend.real->CreateStatus(ORT_FAIL, message);
}

static OrtStatus *list_providers(char ***list, int *count) {
    *list = names;
    *count = COUNT_OF(names);
    return NULL;
}

static OrtStatus *release_list(char **list, int count) {
    (void)list, (void)count;
    return NULL;
}

static OrtStatus *create_session_options(OrtSessionOptions **options) {
    pretend.provider = NULL;
    return pretend.real->CreateSessionOptions(options);
}

/* As in the real library, an update forgets the stream. */
static OrtStatus *update(struct options *options, const char *known, const char *const *keys,
                         const char *const *values, size_t count) {
    if (pretend_trouble("missing"))
        return failure("Failed to load library libonnxruntime_providers_cuda.so with error: "
                       "libcudnn.so.9: cannot open shared object file");
    options->stream = NULL;
    for (size_t i = 0; i < count; i++) {
        char *key = text_format(" %s ", keys[i]);
        bool found = strstr(known, key);
        free(key);
        if (!found)
            return failure("Unknown provider option");
        fprintf(stderr, "double: %s=%s\n", keys[i], values[i]);
        if (text_equal(keys[i], "trt_engine_cache_path"))
            options->engines = text_copy(values[i]);
        if (text_equal(keys[i], "trt_timing_cache_enable"))
            pretend.keeps_timings = text_equal(values[i], "1");
    }
    return NULL;
}

static OrtStatus *set_stream(struct options *options, const char *key, void *value) {
    options->stream = value;
    return text_equal(key, "user_compute_stream") ? NULL : failure("Unsupported key");
}

static OrtStatus *append(const struct options *options, const char *name) {
    if (pretend.provider)
        return options->stream == pretend.stream ? NULL : failure("the providers' streams differ");
    const char *tf32 = getenv("NVIDIA_TF32_OVERRIDE");
    fprintf(stderr, "double: NVIDIA_TF32_OVERRIDE=%s\n", tf32 ? tf32 : "unset");
    pretend.provider = name;
    pretend.stream = options->stream;
    free(pretend.engines);
    pretend.engines = options->engines ? text_copy(options->engines) : NULL;
    pretend.has_run = false;
    return NULL;
}

// NOLINTBEGIN(bugprone-macro-parentheses): a type cannot be bracketed
#define DEFINE_PROVIDER(prefix, type, name, known)                                                 \
    static OrtStatus *prefix##_create(type **made) {                                               \
        *made = memory_new(1, sizeof **made);                                                      \
        return NULL;                                                                               \
    }                                                                                              \
    static OrtStatus *prefix##_update(type *given, const char *const *keys,                        \
                                      const char *const *values, size_t count) {                   \
        return update(&given->options, known, keys, values, count);                                \
    }                                                                                              \
    static OrtStatus *prefix##_set(type *given, const char *key, void *value) {                    \
        return set_stream(&given->options, key, value);                                            \
    }                                                                                              \
    static OrtStatus *prefix##_append(OrtSessionOptions *session, const type *given) {             \
        (void)session;                                                                             \
        return append(&given->options, name);                                                      \
    }                                                                                              \
    static void prefix##_release(type *given) {                                                    \
        free(given->options.engines);                                                              \
        free(given);                                                                               \
    }
// NOLINTEND(bugprone-macro-parentheses)

DEFINE_PROVIDER(
    tensorrt, OrtTensorRTProviderOptionsV2, names[0],
    " device_id trt_fp16_enable trt_bf16_enable trt_int8_enable trt_engine_cache_enable "
    "trt_engine_cache_path trt_timing_cache_enable trt_max_workspace_size ")
DEFINE_PROVIDER(cuda, OrtCUDAProviderOptionsV2, names[1],
                " device_id use_tf32 cudnn_conv_algo_search enable_cuda_graph ")

/* Like the real one, it is beside the engines. Each build adds a line. */
static void update_timings(size_t elements) {
    char *path = text_format("%s/double_sm90.timing", pretend.engines);
    FILE *file = pretend.keeps_timings ? fopen(path, "ae") : NULL;
    if (file) {
        fprintf(file, "%zu\n", elements);
        fclose(file);
    }
    free(path);
}

OrtStatus *providers_use_engine(size_t elements) {
    if (pretend_trouble("engine_oom")) {
        pretend_log(ORT_LOGGING_LEVEL_ERROR, "Error Code 2: OutOfMemory");
        return failure("TensorRT EP failed to create engine from network.");
    }
    char *path = text_format("%s/%zu.engine", pretend.engines, elements);
    bool cached = file_exists(path);
    if (!cached)
        update_timings(elements);
    struct error error = {0};
    bool ok = cached || file_replace(path, "engine", strlen("engine"), &error);
    fprintf(stderr, "double: engine %s\n", cached ? "loaded" : "built");
    free(path);
    return ok ? NULL : failure(error.message);
}

void providers_install(OrtApi *api) {
    api->GetAvailableProviders = list_providers;
    api->ReleaseAvailableProviders = release_list;
    api->CreateSessionOptions = create_session_options;
    api->CreateCUDAProviderOptions = cuda_create;
    api->UpdateCUDAProviderOptions = cuda_update;
    api->UpdateCUDAProviderOptionsWithValue = cuda_set;
    api->SessionOptionsAppendExecutionProvider_CUDA_V2 = cuda_append;
    api->ReleaseCUDAProviderOptions = cuda_release;
    api->CreateTensorRTProviderOptions = tensorrt_create;
    api->UpdateTensorRTProviderOptions = tensorrt_update;
    api->UpdateTensorRTProviderOptionsWithValue = tensorrt_set;
    api->SessionOptionsAppendExecutionProvider_TensorRT_V2 = tensorrt_append;
    api->ReleaseTensorRTProviderOptions = tensorrt_release;
}
