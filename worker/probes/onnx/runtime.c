#include "worker/probes/onnx/runtime.h"

#include <dlfcn.h>
#include <stdio.h>

#include "common/util/file.h"
#include "common/util/memory.h"
#include "worker/probes/onnx/reason.h"

enum {
    NEWEST_API_USED = 16 /* release 1.N has the API's versions up to N */
};

/* The library installed with batchsweep, or NULL. The link is resolved, because the library loads
 * its providers from its own folder. For a probe, path_installed starts from libexec/. */
static char *own_library(void) {
    char *path = path_installed("batchsweep/onnxruntime/libonnxruntime.so");
    char *real = realpath(path, NULL);
    free(path);
    return real;
}

static void *open_library(struct reply *reply) {
    const char *chosen = getenv("BATCHSWEEP_ONNXRUNTIME");
    bool is_chosen = chosen && *chosen;
    char *own = own_library();
    void *library = NULL;
    if (is_chosen || own)
        library = dlopen(is_chosen ? chosen : own, RTLD_NOW | RTLD_LOCAL);
    else if (!(library = dlopen("libonnxruntime.so", RTLD_NOW | RTLD_LOCAL)))
        library = dlopen("libonnxruntime.so.1", RTLD_NOW | RTLD_LOCAL);
    if (!library)
        reply_record(
            reply, REPLY_FAILED,
            "ONNX Runtime does not load (%s); %s the path of a libonnxruntime.so", dlerror(),
            is_chosen ? "BATCHSWEEP_ONNXRUNTIME must be" : "set BATCHSWEEP_ONNXRUNTIME to");
    free(own);
    return library;
}

static bool open_api(struct runtime *runtime, int min_release, struct reply *reply) {
    setenv("ORT_DISABLE_TELEMETRY", "1", 1);
    void *library = open_library(reply);
    if (!library)
        return false;
    const OrtApiBase *(*get_base)(void);
    *(void **)&get_base = dlsym(library, "OrtGetApiBase");
    if (!get_base)
        return reply_failed(reply, "that library is not ONNX Runtime: %s", dlerror());
    const char *version = get_base()->GetVersionString();
    reply_version(reply, "onnxruntime", "%s", version);
    runtime->release =
        text_starts_with(version, "1.") ? (int)strtol(version + 2, NULL, 10) : INT16_MAX;
    if (runtime->release >= min_release)
        runtime->api = get_base()->GetApi(runtime->release < NEWEST_API_USED ? runtime->release
                                                                             : NEWEST_API_USED);
    return runtime->api || reply_failed(reply, "ONNX Runtime %s is too old; install 1.%d or later",
                                        version, min_release);
}

bool runtime_describe(const struct probe_backend *backend, struct reply *reply) {
    const struct provider *provider = backend->variant;
    struct runtime runtime = {0};
    char **names;
    int count;
    if (!open_api(&runtime, provider->min_release, reply) ||
        !ORT_CALL(&runtime, reply, GetAvailableProviders(&names, &count)))
        return false;
    bool found = false;
    for (int i = 0; i < count; i++)
        found = found || text_equal(names[i], provider->name);
    return ORT_CALL(&runtime, reply, ReleaseAvailableProviders(names, count)) &&
           (found || reply_failed(reply,
                                  "this ONNX Runtime has no %s; set BATCHSWEEP_ONNXRUNTIME to the "
                                  "libonnxruntime.so of a GPU build",
                                  provider->name));
}

/* Running out of memory has no error code of its own. */
static bool is_oom_message(const char *message) {
    static const char *const signs[] = {
        "failed to allocate memory",
        "bad_alloc",
        "smaller than requested bytes",
        "out of memory",
        "outofmemory",
        "_alloc_failed",
        "_allocation_failed",
        "size overflow",
        "integer overflow",
        "pthread_create failed",
    };
    for (size_t i = 0; i < COUNT_OF(signs); i++)
        if (strcasestr(message, signs[i]))
            return true;
    return false;
}

void runtime_fail(struct runtime *runtime, OrtStatus *status, struct reply *reply) {
    const char *message = runtime->api->GetErrorMessage(status);
    bool oom = is_oom_message(message) || atomic_load(&runtime->logged_oom);
    char *whole = reason_extract(message);
    /* Half of the room is left for context and advice. */
    char *reason = text_abridge(whole, sizeof reply->error.message / 2);
    if (!text_equal(reason, whole))
        fprintf(stderr, "onnxruntime: %s\n", message);
    reply_record(reply, oom ? REPLY_OOM : REPLY_FAILED, "ONNX Runtime: %s", reason);
    free(reason);
    free(whole);
    runtime->api->ReleaseStatus(status);
}

static void read_log(void *context, OrtLoggingLevel severity, const char *category,
                     const char *log_id, const char *location, const char *message) {
    (void)category, (void)log_id;
    struct runtime *runtime = context;
    if (severity == ORT_LOGGING_LEVEL_VERBOSE && runtime->placement)
        placement_read_log(runtime->placement, message);
    if (severity >= ORT_LOGGING_LEVEL_WARNING)
        fprintf(stderr, "onnxruntime: %s: %s\n", location, message);
    /* TensorRT's status says only that it could not build or run an engine. */
    if (severity >= ORT_LOGGING_LEVEL_ERROR && is_oom_message(message))
        atomic_store(&runtime->logged_oom, true);
}

bool runtime_start(struct runtime *runtime, struct reply *reply) {
    return open_api(runtime, RUNTIME_OLDEST_RELEASE, reply) &&
           ORT_CALL(runtime, reply,
                    CreateEnvWithCustomLogger(read_log, runtime, ORT_LOGGING_LEVEL_WARNING,
                                              "batchsweep", &runtime->env)) &&
           ORT_CALL(runtime, reply, DisableTelemetryEvents(runtime->env));
}

void runtime_stop(struct runtime *runtime) {
    if (runtime->env)
        runtime->api->ReleaseEnv(runtime->env);
}
