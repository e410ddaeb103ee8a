#include "worker/probes/onnx/providers.h"

#include <stdio.h>

#include "worker/probes/onnx/options.h"

/* The releases of ONNX Runtime, 1.N, that added these features. */
enum {
    RELEASE_OWN_STREAM = 16,
    RELEASE_TF32_OPTION = 18,
    RELEASE_TENSORRT_BF16 = 23,
};

const struct provider providers_cuda = {"CUDAExecutionProvider", RELEASE_OWN_STREAM, true};
const struct provider providers_tensorrt = {"TensorrtExecutionProvider", RELEASE_OWN_STREAM, true};

static bool runs_in(const struct model *model, const char *dtype) {
    return text_equal(model->dtype, dtype);
}

static bool has_precision(const struct model *model) {
    if (runs_in(model, model->own_dtype))
        return true;
    if (!text_equal(model->own_dtype, "fp32"))
        return false;
    bool lowers = runs_in(model, "fp16") ||
                  (runs_in(model, "bf16") && model->runtime.release >= RELEASE_TENSORRT_BF16);
    return runs_in(model, "tf32") || (lowers && providers_use_tensorrt(model));
}

bool providers_choose_precision(const struct model *model, struct reply *reply) {
    if (!has_precision(model))
        return model_refuse_dtype(model, reply);
    /* Both providers use TF32 by default, and TensorRT's has no option to stop it. cuBLAS, cuDNN
     * and TensorRT all obey this variable. */
    if (runs_in(model, "fp32"))
        setenv("NVIDIA_TF32_OVERRIDE", "0", 1);
    else
        unsetenv("NVIDIA_TF32_OVERRIDE");
    return true;
}

static void add_flag(struct settings *settings, const char *key, bool on) {
    settings_add(settings, key, on ? "1" : "0");
}

static struct settings device_settings(const struct gpu *gpu) {
    struct settings settings = {0};
    char ordinal[16];
    snprintf(ordinal, sizeof ordinal, "%d", gpu->ordinal);
    settings_add(&settings, "device_id", ordinal);
    return settings;
}

static const char *const *texts(const struct strings *strings) {
    return (const char *const *)strings->at;
}

/* For both providers the stream is set last, because an update from lists resets it. */
static bool append_cuda(struct model *model, const struct gpu *gpu, OrtSessionOptions *session,
                        struct reply *reply) {
    struct runtime *runtime = &model->runtime;
    struct settings settings = device_settings(gpu);
    if (runtime->release >= RELEASE_TF32_OPTION)
        add_flag(&settings, "use_tf32", !runs_in(model, "fp32"));
    OrtCUDAProviderOptionsV2 *options = NULL;
    bool ok =
        settings_read(&settings, model->load->options, "cuda", reply) &&
        ORT_CALL(runtime, reply, CreateCUDAProviderOptions(&options)) &&
        ORT_CALL(runtime, reply,
                 UpdateCUDAProviderOptions(options, texts(&settings.keys), texts(&settings.values),
                                           settings.keys.count)) &&
        (!gpu->stream || ORT_CALL(runtime, reply,
                                  UpdateCUDAProviderOptionsWithValue(options, "user_compute_stream",
                                                                     gpu->stream))) &&
        ORT_CALL(runtime, reply, SessionOptionsAppendExecutionProvider_CUDA_V2(session, options));
    if (options)
        runtime->api->ReleaseCUDAProviderOptions(options);
    settings_free(&settings);
    return ok;
}

static bool append_tensorrt(struct model *model, const struct gpu *gpu, const char *engines,
                            OrtSessionOptions *session, struct reply *reply) {
    struct runtime *runtime = &model->runtime;
    struct settings settings = device_settings(gpu);
    add_flag(&settings, "trt_fp16_enable", runs_in(model, "fp16"));
    add_flag(&settings, "trt_int8_enable", runs_in(model, "int8"));
    if (runtime->release >= RELEASE_TENSORRT_BF16)
        add_flag(&settings, "trt_bf16_enable", runs_in(model, "bf16"));
    add_flag(&settings, "trt_engine_cache_enable", true);
    settings_add(&settings, "trt_engine_cache_path", engines);
    /* By default it is kept with the engines. */
    if (!json_get(json_get(model->load->options, "tensorrt"), "trt_timing_cache_enable"))
        add_flag(&settings, "trt_timing_cache_enable", true);
    OrtTensorRTProviderOptionsV2 *options = NULL;
    bool ok =
        settings_read(&settings, model->load->options, "tensorrt", reply) &&
        ORT_CALL(runtime, reply, CreateTensorRTProviderOptions(&options)) &&
        ORT_CALL(runtime, reply,
                 UpdateTensorRTProviderOptions(options, texts(&settings.keys),
                                               texts(&settings.values), settings.keys.count)) &&
        (!gpu->stream || ORT_CALL(runtime, reply,
                                  UpdateTensorRTProviderOptionsWithValue(
                                      options, "user_compute_stream", gpu->stream))) &&
        ORT_CALL(runtime, reply,
                 SessionOptionsAppendExecutionProvider_TensorRT_V2(session, options));
    if (options)
        runtime->api->ReleaseTensorRTProviderOptions(options);
    settings_free(&settings);
    return ok;
}

/* Updating a provider's options loads its library. */
bool providers_load(struct runtime *runtime, bool tensorrt, struct reply *reply) {
    OrtCUDAProviderOptionsV2 *cuda = NULL;
    OrtTensorRTProviderOptionsV2 *trt = NULL;
    bool ok = ORT_CALL(runtime, reply, CreateCUDAProviderOptions(&cuda)) &&
              ORT_CALL(runtime, reply, UpdateCUDAProviderOptions(cuda, NULL, NULL, 0)) &&
              (!tensorrt ||
               (ORT_CALL(runtime, reply, CreateTensorRTProviderOptions(&trt)) &&
                ORT_CALL(runtime, reply, UpdateTensorRTProviderOptions(trt, NULL, NULL, 0))));
    if (cuda)
        runtime->api->ReleaseCUDAProviderOptions(cuda);
    if (trt)
        runtime->api->ReleaseTensorRTProviderOptions(trt);
    return ok;
}

/* CUDA is appended after TensorRT, so it gets the nodes that TensorRT cannot run. */
bool providers_make_options(struct model *model, const struct gpu *gpu, const char *engines,
                            OrtSessionOptions **made, struct reply *reply) {
    struct runtime *runtime = &model->runtime;
    return options_make(runtime, model->load, made, reply) &&
           ORT_CALL(runtime, reply, SetSessionLogSeverityLevel(*made, ORT_LOGGING_LEVEL_VERBOSE)) &&
           (!providers_use_tensorrt(model) || append_tensorrt(model, gpu, engines, *made, reply)) &&
           append_cuda(model, gpu, *made, reply);
}
