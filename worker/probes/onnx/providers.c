#include "worker/probes/onnx/providers.h"

#include <stdio.h>

#include "worker/probes/onnx/options.h"

/* The releases that brought what is used, and the first GPUs with tf32 and bf16. */
enum {
    RELEASE_OWN_STREAM = 16,
    RELEASE_TF32_OPTION = 18,
    RELEASE_TENSORRT_BF16 = 23,
    CAPABILITY_AMPERE = 8,
};

const struct provider providers_cuda = {"CUDAExecutionProvider", RELEASE_OWN_STREAM};
const struct provider providers_tensorrt = {"TensorrtExecutionProvider", RELEASE_OWN_STREAM};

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
    /* Both providers use TF32 unasked, and TensorRT's has no option against it. This variable binds
     * cuBLAS, cuDNN and TensorRT alike. */
    if (runs_in(model, "fp32"))
        setenv("NVIDIA_TF32_OVERRIDE", "0", 1);
    else
        unsetenv("NVIDIA_TF32_OVERRIDE");
    return true;
}

bool providers_check_card(const struct model *model, const struct card *card, struct reply *reply) {
    if ((runs_in(model, "tf32") || runs_in(model, "bf16")) && card->capability < CAPABILITY_AMPERE)
        return reply_unsupported(reply, "%s needs a GPU of compute capability 8 or above",
                                 model->dtype);
    return true;
}

static void add_flag(struct settings *settings, const char *key, bool on) {
    settings_add(settings, key, on ? "1" : "0");
}

static void add_device(struct settings *settings, const struct card *card) {
    char ordinal[16];
    snprintf(ordinal, sizeof ordinal, "%d", card->ordinal);
    settings_add(settings, "device_id", ordinal);
}

/* In both, the stream is set last, since an update from lists resets every other option. */
static bool append_cuda(struct model *model, const struct card *card, OrtSessionOptions *session,
                        struct reply *reply) {
    struct runtime *runtime = &model->runtime;
    struct settings settings = {0};
    add_device(&settings, card);
    if (runtime->release >= RELEASE_TF32_OPTION)
        add_flag(&settings, "use_tf32", !runs_in(model, "fp32"));
    OrtCUDAProviderOptionsV2 *options = NULL;
    bool ok =
        settings_read(&settings, model->load->options, "cuda", reply) &&
        ORT_CALL(runtime, reply, CreateCUDAProviderOptions(&options)) &&
        ORT_CALL(runtime, reply,
                 UpdateCUDAProviderOptions(options, (const char *const *)settings.keys.at,
                                           (const char *const *)settings.values.at,
                                           settings.keys.count)) &&
        (!card->stream || ORT_CALL(runtime, reply,
                                   UpdateCUDAProviderOptionsWithValue(
                                       options, "user_compute_stream", card->stream))) &&
        ORT_CALL(runtime, reply, SessionOptionsAppendExecutionProvider_CUDA_V2(session, options));
    if (options)
        runtime->api->ReleaseCUDAProviderOptions(options);
    settings_free(&settings);
    return ok;
}

static bool append_tensorrt(struct model *model, const struct card *card, const char *engines,
                            OrtSessionOptions *session, struct reply *reply) {
    struct runtime *runtime = &model->runtime;
    struct settings settings = {0};
    add_device(&settings, card);
    add_flag(&settings, "trt_fp16_enable", runs_in(model, "fp16"));
    add_flag(&settings, "trt_int8_enable", runs_in(model, "int8"));
    if (runtime->release >= RELEASE_TENSORRT_BF16)
        add_flag(&settings, "trt_bf16_enable", runs_in(model, "bf16"));
    add_flag(&settings, "trt_engine_cache_enable", true);
    settings_add(&settings, "trt_engine_cache_path", engines);
    OrtTensorRTProviderOptionsV2 *options = NULL;
    bool ok = settings_read(&settings, model->load->options, "tensorrt", reply) &&
              ORT_CALL(runtime, reply, CreateTensorRTProviderOptions(&options)) &&
              ORT_CALL(runtime, reply,
                       UpdateTensorRTProviderOptions(options, (const char *const *)settings.keys.at,
                                                     (const char *const *)settings.values.at,
                                                     settings.keys.count)) &&
              (!card->stream || ORT_CALL(runtime, reply,
                                         UpdateTensorRTProviderOptionsWithValue(
                                             options, "user_compute_stream", card->stream))) &&
              ORT_CALL(runtime, reply,
                       SessionOptionsAppendExecutionProvider_TensorRT_V2(session, options));
    if (options)
        runtime->api->ReleaseTensorRTProviderOptions(options);
    settings_free(&settings);
    return ok;
}

/* What TensorRT cannot take goes to CUDA, which is appended after it. */
bool providers_make_options(struct model *model, const struct card *card, const char *engines,
                            OrtSessionOptions **made, struct reply *reply) {
    struct runtime *runtime = &model->runtime;
    return options_make(runtime, model->load, made, reply) &&
           ORT_CALL(runtime, reply, SetSessionLogSeverityLevel(*made, ORT_LOGGING_LEVEL_VERBOSE)) &&
           (!providers_use_tensorrt(model) ||
            append_tensorrt(model, card, engines, *made, reply)) &&
           append_cuda(model, card, *made, reply);
}
