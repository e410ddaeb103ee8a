/* probe-cuda: the built-in models on NVIDIA GPUs. They are in a module that links CUDA, so that
 * this program can first look for pip's CUDA, and can say what is missing. */
#include <dlfcn.h>

#include "common/util/file.h"
#include "common/util/memory.h"
#include "worker/probes/kit/probe.h"
#include "worker/probes/pip/needs.h"
#include "worker/probes/pip/pip.h"

static const char MODULE[] = "batchsweep/cuda-backends.so";

static const struct probe_backend *const *load_backends(void) {
    char *path = path_installed(MODULE);
    void *module = dlopen(path, RTLD_NOW | RTLD_GLOBAL);
    free(path);
    return module ? dlsym(module, "cuda_backends") : NULL;
}

/* The backend's variant is the loader's error. */
static bool describe_missing(const struct probe_backend *backend, struct reply *reply) {
    char *path = path_installed(MODULE);
    struct needs needs = {0};
    needs_read(&needs, path);
    if (text_equal(backend->name, "nccl"))
        needs_add(&needs, "libnccl.so.2");
    needs_check(&needs, NULL, reply);
    needs_free(&needs);
    free(path);
    return reply_failed(reply, "%s", (const char *)backend->variant);
}

int main(int argc, char **argv) {
    pip_use_libraries(argv);
    const struct probe_backend *const *backends = load_backends();
    if (backends)
        return probe_main(argc, argv, backends);

    static const char *const names[] = {"cublas", "cublaslt", "cublas-graph", "nccl", "cuda-copy"};
    char *error = text_copy(dlerror());
    struct probe_backend missing[COUNT_OF(names)];
    const struct probe_backend *list[COUNT_OF(names) + 1] = {0};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        missing[i] = (struct probe_backend){names[i], error, .describe = describe_missing};
        list[i] = &missing[i];
    }
    int status = probe_main(argc, argv, list);
    free(error);
    return status;
}
