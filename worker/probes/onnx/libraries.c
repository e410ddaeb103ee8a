#include "worker/probes/onnx/libraries.h"

#include <dlfcn.h>

#include "common/util/file.h"
#include "common/util/memory.h"
#include "worker/probes/onnx/providers.h"
#include "worker/probes/pip/needs.h"
#include "worker/probes/pip/pip.h"

enum {
    RELEASE_PIP_EXTRAS = 21 /* onnxruntime-gpu[cuda,cudnn] */
};

/* A build may have the provider built in, and then it has no such file. */
static void read_provider(struct needs *needs, const struct runtime *runtime, const char *name) {
    char *folder = path_folder(runtime->path);
    char *file = text_format("%s/libonnxruntime_providers_%s.so", folder, name);
    if (file_exists(file))
        needs_read(needs, file);
    free(file);
    free(folder);
}

/* Leaves *function NULL if the provider does not use that library. */
static bool find(const struct needs *needs, const char *prefix, const char *symbol, void **function,
                 struct reply *reply) {
    const char *path = needs_path(needs, prefix);
    void *library = path ? dlopen(path, RTLD_NOW) : NULL;
    *function = library ? dlsym(library, symbol) : NULL;
    return library || !path || reply_failed(reply, "%s", dlerror());
}

static void add_by_property(const char *name, int (*get)(int, int *), struct reply *reply) {
    int parts[3]; /* in the order of libraryPropertyType */
    for (int i = 0; i < (int)COUNT_OF(parts); i++)
        if (!get || get(i, &parts[i]) != 0)
            return;
    reply_version(reply, name, "%d.%d.%d", parts[0], parts[1], parts[2]);
}

static bool add_versions(const struct needs *needs, struct reply *reply) {
    int (*cuda)(int *), (*cublas)(int, int *), (*cudnn)(int, int *), (*tensorrt)(void), code;
    if (!find(needs, "libcudart.", "cudaRuntimeGetVersion", (void **)&cuda, reply) ||
        !find(needs, "libcublas.", "cublasGetProperty", (void **)&cublas, reply) ||
        !find(needs, "libcudnn.", "cudnnGetProperty", (void **)&cudnn, reply) ||
        !find(needs, "libnvinfer.", "getInferLibVersion", (void **)&tensorrt, reply))
        return false;
    if (cuda && cuda(&code) == 0)
        reply_version(reply, "cuda", "%d.%d", code / 1000, code % 1000 / 10);
    add_by_property("cublas", cublas, reply);
    add_by_property("cudnn", cudnn, reply);
    if (tensorrt) {
        code = tensorrt();
        int major = code < 100000 ? 1000 : 10000; /* 8.6.1 is 8601, and 10.3.0 is 100300 */
        reply_version(reply, "tensorrt", "%d.%d.%d", code / major, code % major / 100, code % 100);
    }
    return true;
}

bool libraries_check(const struct runtime *runtime, bool tensorrt, struct reply *reply) {
    struct needs needs = {0};
    if (tensorrt)
        read_provider(&needs, runtime, "tensorrt");
    read_provider(&needs, runtime, "cuda");
    /* Recent releases load cuDNN only when a node needs it, which any convolution does. */
    if (needs_path(&needs, "libcudart.") && !needs_path(&needs, "libcudnn."))
        needs_add(&needs, "libcudnn.so.9");
    bool has_extras = pip_onnxruntime() && text_equal(pip_onnxruntime(), runtime->path) &&
                      runtime->release >= RELEASE_PIP_EXTRAS;
    bool ok = needs_check(&needs, has_extras ? RUNTIME_GPU_PACKAGE : NULL, reply) &&
              add_versions(&needs, reply);
    needs_free(&needs);
    return ok;
}

bool libraries_inspect(const struct probe_backend *backend, struct reply *reply) {
    bool tensorrt = backend->variant == &providers_tensorrt;
    struct runtime runtime = {0};
    bool found = runtime_start(&runtime, reply) && libraries_check(&runtime, tensorrt, reply);
    bool ok =
        found && (!dlopen("libcuda.so.1", RTLD_LAZY) || providers_load(&runtime, tensorrt, reply));
    if (!ok && !json_get(reply->fields, "install"))
        reply_text(reply, "install",
                   "take other copies of that library out of LD_LIBRARY_PATH, or pip install "
                   "--upgrade '" RUNTIME_GPU_PACKAGE "'");
    runtime_stop(&runtime);
    return ok;
}
