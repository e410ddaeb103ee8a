#include "worker/probes/onnx/runtime.h"

#include <dlfcn.h>
#include <stdio.h>

#include "common/util/file.h"
#include "common/util/memory.h"
#include "worker/probes/onnx/reason.h"
#include "worker/probes/pip/pip.h"

enum {
    NEWEST_API_USED = 16, /* release 1.N has the API's versions up to N */
    FULL_GPU_SPARE_BYTES = 64 << 20,
};

/* The library installed with batchsweep, or NULL. The link is resolved, because the library loads
 * its providers from its own folder. For a probe, path_installed starts from libexec/. */
static char *own_library(void) {
    char *path = path_installed("batchsweep/onnxruntime/libonnxruntime.so");
    char *real = realpath(path, NULL);
    free(path);
    return real;
}

static bool is_gpu_build(const char *library) {
    if (!library)
        return false;
    char *folder = path_folder(library);
    char *provider = path_join(folder, "libonnxruntime_providers_cuda.so");
    bool found = file_exists(provider);
    free(provider);
    free(folder);
    return found;
}

static const char *named_library(void) {
    const char *path = getenv("BATCHSWEEP_ONNXRUNTIME");
    return path && *path ? path : NULL;
}

/* NULL for the system's. Pip's replaces our own only where it adds the GPU providers, so that the
 * CPU's curves do not depend on which environment happens to be active. */
static const char *choose_library(const char *own) {
    const char *from_pip = pip_onnxruntime();
    if (named_library())
        return named_library();
    return !own || (is_gpu_build(from_pip) && !is_gpu_build(own)) ? from_pip : own;
}

static void *open_library(struct reply *reply) {
    char *own = own_library();
    const char *chosen = choose_library(own);
    void *library = dlopen(chosen ? chosen : "libonnxruntime.so", RTLD_NOW | RTLD_LOCAL);
    if (!library && !chosen)
        library = dlopen("libonnxruntime.so.1", RTLD_NOW | RTLD_LOCAL);
    if (!library && chosen) {
        reply_record(reply, REPLY_FAILED, "ONNX Runtime does not load (%s)", dlerror());
    } else if (!library) {
        char *search = pip_describe_search();
        reply_record(reply, REPLY_FAILED, "libonnxruntime.so: not found %s", search);
        free(search);
    }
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
    Dl_info where;
    runtime->path = dladdr(*(void **)&get_base, &where) ? where.dli_fname : "";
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

static bool has_provider(struct runtime *runtime, const char *name, struct reply *reply) {
    char **names;
    int count;
    if (!ORT_CALL(runtime, reply, GetAvailableProviders(&names, &count)))
        return false;
    bool found = false;
    for (int i = 0; i < count; i++)
        found = found || text_equal(names[i], name);
    if (!ORT_CALL(runtime, reply, ReleaseAvailableProviders(names, count)))
        return false;
    if (!found && named_library())
        return reply_failed(reply, "%s has no %s", runtime->path, name);
    char *search = pip_describe_search();
    if (!found)
        reply_record(reply, REPLY_FAILED, "an ONNX Runtime with %s: not found %s", name, search);
    free(search);
    return found;
}

static char *install_command(const struct runtime *runtime, const struct provider *provider) {
    const char *unset =
        named_library()
            ? "set BATCHSWEEP_ONNXRUNTIME to another libonnxruntime.so, or unset it and "
            : "";
    /* Pip's CPU package overwrites the GPU package's library, or is overwritten by it. */
    bool has_cpu_package = provider->on_gpu && pip_onnxruntime() && runtime->api;
    return text_format("%s%spip install %s%s%s", unset,
                       has_cpu_package ? "pip uninstall onnxruntime onnxruntime-gpu && " : "",
                       runtime->release && !runtime->api ? "--upgrade " : "",
                       provider->on_gpu ? "'" RUNTIME_GPU_PACKAGE "'" : "onnxruntime",
                       /* Only the provider's file shows which release of TensorRT it needs. */
                       text_equal(provider->name, "TensorrtExecutionProvider")
                           ? ", and then TensorRT, whose release `batchsweep backends` will name"
                           : "");
}

bool runtime_describe(const struct probe_backend *backend, struct reply *reply) {
    const struct provider *provider = backend->variant;
    struct runtime runtime = {0};
    if (open_api(&runtime, provider->min_release, reply) &&
        has_provider(&runtime, provider->name, reply))
        return true;
    char *install = install_command(&runtime, provider);
    reply_text(reply, "install", install);
    free(install);
    return false;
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
        "resource allocation failed", /* cuBLAS */
        "curand failure 102:",
        "size overflow",
        "integer overflow",
        "pthread_create failed",
    };
    for (size_t i = 0; i < COUNT_OF(signs); i++)
        if (strcasestr(message, signs[i]))
            return true;
    return false;
}

/* cuBLAS and cuDNN allocate for themselves, as when they load a kernel, and report a failure to do
 * so as any of several errors. */
static bool is_library_on_full_gpu(const struct runtime *runtime, const char *message) {
    size_t spare = 0, total = 0;
    return runtime->gpu &&
           (strstr(message, "CUBLAS failure") || strstr(message, "CUDNN failure") ||
            strstr(message, "CUDNN_FE failure")) &&
           runtime->gpu->MemGetInfo(&spare, &total) == 0 && spare < FULL_GPU_SPARE_BYTES;
}

void runtime_fail(struct runtime *runtime, OrtStatus *status, struct reply *reply) {
    const char *message = runtime->api->GetErrorMessage(status);
    bool oom = is_oom_message(message) || atomic_load(&runtime->logged_oom);
    bool full = !oom && is_library_on_full_gpu(runtime, message);
    char *whole = reason_extract(message);
    /* Half of the room is left for context and advice. */
    char *reason = text_abridge(whole, sizeof reply->error.message / 2);
    if (!text_equal(reason, whole))
        fprintf(stderr, "onnxruntime: %s\n", message);
    reply_record(reply, oom || full ? REPLY_OOM : REPLY_FAILED, "ONNX Runtime: %s%s", reason,
                 full ? ", with the GPU's memory full" : "");
    free(reason);
    free(whole);
    runtime->api->ReleaseStatus(status);
}

static void read_log(void *context, OrtLoggingLevel severity, const char *category,
                     const char *log_id, const char *location, const char *message) {
    (void)category, (void)log_id;
    struct runtime *runtime = context;
    if (severity <= ORT_LOGGING_LEVEL_INFO && runtime->placement)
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

void runtime_watch_placement(struct runtime *runtime, struct placement *placement) {
    runtime->placement = placement;
    runtime->api->ReleaseStatus(runtime->api->UpdateEnvWithCustomLogLevel(
        runtime->env, placement ? ORT_LOGGING_LEVEL_INFO : ORT_LOGGING_LEVEL_WARNING));
}

void runtime_stop(struct runtime *runtime) {
    if (runtime->env)
        runtime->api->ReleaseEnv(runtime->env);
}
