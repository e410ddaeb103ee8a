#include "worker/probes/pip/needs.h"

#include <dlfcn.h>
#include <link.h>

#include "common/util/child.h"
#include "common/util/file.h"
#include "common/util/memory.h"
#include "worker/probes/pip/pip.h"

static const double TIMEOUT_S = 60;

enum {
    FIRST_CUDA_WITHOUT_SUFFIX = 13 /* the toolkit's packages were NAME-cu12, and are now NAME */
};

/* A package's major version is that of its libraries' sonames. */
static const struct package {
    const char *soname_prefix, *name;
    enum {
        TOOLKIT,
        ADD_ON,
        TENSORRT
    } kind;
} packages[] = {
    {"libcudart.", "nvidia-cuda-runtime", TOOLKIT},
    {"libcublas", "nvidia-cublas", TOOLKIT},
    {"libcurand.", "nvidia-curand", TOOLKIT},
    {"libcufft.", "nvidia-cufft", TOOLKIT},
    {"libnvrtc.", "nvidia-cuda-nvrtc", TOOLKIT},
    {"libcudnn", "nvidia-cudnn", ADD_ON},
    {"libnccl.", "nvidia-nccl", ADD_ON},
    {"libnvinfer", "tensorrt", TENSORRT},
    {"libnvonnxparser.", "tensorrt", TENSORRT},
};

static void add(struct needs *needs, const char *soname, const char *path) {
    if (strings_has(&needs->sonames, soname))
        return;
    strings_add(&needs->sonames, soname);
    strings_add(&needs->paths, path);
}

/* ldd's lines are "\tSONAME => PATH (ADDRESS)" or "\tSONAME => not found". */
void needs_read(struct needs *needs, const char *file) {
    struct text output = {0};
    struct error ignored = {0};
    child_capture((char *[]){"ldd", (char *)file, NULL}, TIMEOUT_S, &output, &ignored);
    char *rest = NULL;
    for (char *line = strtok_r(output.data, "\n", &rest); line;
         line = strtok_r(NULL, "\n", &rest)) {
        char *arrow = strstr(line, " => ");
        if (!arrow)
            continue;
        char *path = arrow + strlen(" => "), *address = strrchr(path, '(');
        *arrow = '\0';
        if (address)
            address[-1] = '\0';
        add(needs, line + strspn(line, "\t"), address ? path : "");
    }
    free(output.data);
}

void needs_add(struct needs *needs, const char *soname) {
    void *library = dlopen(soname, RTLD_LAZY);
    for (size_t i = 0; !library && i < needs->paths.count; i++) {
        char *folder = path_folder(needs->paths.at[i]), *path = path_join(folder, soname);
        library = *needs->paths.at[i] ? dlopen(path, RTLD_LAZY) : NULL;
        free(path);
        free(folder);
    }
    struct link_map *loaded = NULL;
    bool found = library && dlinfo(library, RTLD_DI_LINKMAP, (void *)&loaded) == 0;
    add(needs, soname, found ? loaded->l_name : "");
}

static size_t index_of(const struct needs *needs, const char *prefix) {
    size_t i = 0;
    while (i < needs->sonames.count && !text_starts_with(needs->sonames.at[i], prefix))
        i++;
    return i;
}

const char *needs_path(const struct needs *needs, const char *prefix) {
    size_t i = index_of(needs, prefix);
    return i < needs->paths.count ? needs->paths.at[i] : NULL;
}

static long major_of(const char *soname) {
    const char *suffix = strstr(soname, ".so.");
    return suffix ? strtol(suffix + strlen(".so."), NULL, 10) : 0;
}

/* NULL if pip has no such library. The caller frees it. */
static char *requirement(const char *soname, long cuda, const char *cuda_package) {
    for (const struct package *it = packages; cuda && it < packages + COUNT_OF(packages); it++) {
        if (!text_starts_with(soname, it->soname_prefix))
            continue;
        if (cuda_package && it->kind != TENSORRT)
            return text_copy(cuda_package);
        if (it->kind == TOOLKIT && cuda >= FIRST_CUDA_WITHOUT_SUFFIX)
            return text_format("%s==%ld.*", it->name, major_of(soname));
        return text_format("%s-cu%ld==%ld.*", it->name, cuda, major_of(soname));
    }
    return NULL;
}

bool needs_check(const struct needs *needs, const char *cuda_package, struct reply *reply) {
    size_t runtime = index_of(needs, "libcudart.");
    long cuda = runtime < needs->sonames.count ? major_of(needs->sonames.at[runtime]) : 0;
    struct text missing = {0}, install = {0};
    for (size_t i = 0; i < needs->sonames.count; i++) {
        const char *soname = needs->sonames.at[i];
        if (*needs->paths.at[i] || text_starts_with(soname, "libcuda."))
            continue;
        text_add_item(&missing, ", ", "%s", soname);
        char *wanted = requirement(soname, cuda, cuda_package);
        if (wanted && !(install.length && strstr(install.data, wanted)))
            text_addf(&install, "%s '%s'", install.length ? "" : "pip install", wanted);
        free(wanted);
    }
    if (missing.length) {
        char *search = pip_describe_search();
        reply_record(reply, REPLY_FAILED, "%s: not found %s", missing.data, search);
        reply_text(reply, "install",
                   install.length ? install.data : "put their folders in LD_LIBRARY_PATH");
        free(search);
    }
    free(missing.data);
    free(install.data);
    return !missing.length;
}

void needs_free(struct needs *needs) {
    strings_free(&needs->sonames);
    strings_free(&needs->paths);
}
