/* Runs examples/tiny.onnx on one thread, with `a` as its [batch, k] input. */
#include <dlfcn.h>
#include <onnxruntime_c_api.h>

#include "common/util/memory.h"
#include "tests/bench/probes/bare.h"

struct onnx {
    const OrtApi *api;
    OrtEnv *env;
    OrtSessionOptions *options;
    OrtSession *session;
    OrtMemoryInfo *host;
    OrtValue *input;
};

bool bare_start(struct problem *p) {
    setenv("ORT_DISABLE_TELEMETRY", "1", 1);
    void *library = dlopen(ONNXRUNTIME_LIBRARY, RTLD_NOW);
    if (!library)
        return false;
    const OrtApiBase *(*get_base)(void);
    *(void **)&get_base = dlsym(library, "OrtGetApiBase");
    struct onnx *o = p->library = memory_new(1, sizeof *o);
    const OrtApi *api = o->api = get_base()->GetApi(ORT_API_VERSION);
    int64_t dims[] = {p->batch, p->k};
    return api && !api->CreateEnv(ORT_LOGGING_LEVEL_WARNING, "bare", &o->env) &&
           !api->DisableTelemetryEvents(o->env) && !api->CreateSessionOptions(&o->options) &&
           !api->SetIntraOpNumThreads(o->options, 1) &&
           !api->CreateSession(o->env, TINY_MODEL, o->options, &o->session) &&
           !api->CreateCpuMemoryInfo(OrtDeviceAllocator, OrtMemTypeDefault, &o->host) &&
           !api->CreateTensorWithDataAsOrtValue(o->host, p->a, sizeof *p->a * p->batch * p->k, dims,
                                                2, ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT, &o->input);
}

bool bare_call(const struct problem *p) {
    const struct onnx *o = p->library;
    const char *input_name = "features", *output_name = "logits";
    const OrtValue *input = o->input;
    OrtValue *output = NULL;
    bool ok = !o->api->Run(o->session, NULL, &input_name, &input, 1, &output_name, 1, &output);
    o->api->ReleaseValue(output);
    return ok;
}
