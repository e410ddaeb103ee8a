#include "common/records/backend.h"

#include "common/util/child.h"
#include "common/util/file.h"

enum {
    ON_CPU = 1U << DEVICE_CPU,
    ON_GPU = 1U << DEVICE_GPU,
    FITS_ONNX = 1U << MODEL_ONNX | 1U << MODEL_HUB, /* and a `python` model that names it */
    FITS_PRODUCTS = 1U << MODEL_BMM | 1U << MODEL_MLP,
    FITS_PYTHON = 1U << MODEL_PYTHON,
    FITS_TORCH = FITS_PYTHON | 1U << MODEL_BMM | 1U << MODEL_HUB,
};

#define CPU_PROBE "probe-cpu"
#define CUDA_PROBE "probe-cuda"
#define ONNX_PROBE "probe-onnx"
#define PYTHON_PROBE "python/probe.py"

/* For a probe that gives no advice of its own, as one that was not built. */
#define GET_ONNX "build again with ONNXRUNTIME_ROOT set to a folder with ONNX Runtime's C header"
#define GET_CUDA "install the CUDA Toolkit and build again"
#define GET_PYTHON(packages)                                                                       \
    "pip install " packages ", or set BATCHSWEEP_PYTHON to a Python with it"
#define MEND_PYTHON "BATCHSWEEP_PYTHON names no Python that runs; correct it or unset it"
#define GET_JAX GET_PYTHON("'jax[cuda13]' (without a GPU: jax)")
#define GET_TENSORFLOW GET_PYTHON("'tensorflow[and-cuda]' (without a GPU: tensorflow)")
#define GET_OPENBLAS "install libopenblas-dev and build again"
#define GET_ONEDNN "install libdnnl-dev and build again"

#define GPU_OPTIONS " transfers flush_l2 "
#define ONNX_OPTIONS                                                                               \
    " graph_optimization_level execution_mode intra_op_num_threads inter_op_num_threads"           \
    " enable_cpu_mem_arena enable_mem_pattern custom_ops_library session "
#define EAGER_OPTIONS GPU_OPTIONS "cudnn_benchmark "
#define COMPILE_OPTIONS EAGER_OPTIONS "mode fullgraph inductor "

static const struct backend backends[] = {
    {"onnx-cpu", FITS_ONNX, ON_CPU, ONNX_PROBE, GET_ONNX, ONNX_OPTIONS, .plain = "onnx-cpu"},
    {"onnx-cuda", FITS_ONNX, ON_GPU, ONNX_PROBE, GET_ONNX, ONNX_OPTIONS "cuda" GPU_OPTIONS,
     .plain = "onnx-cuda"},
    {"onnx-tensorrt", FITS_ONNX, ON_GPU, ONNX_PROBE, GET_ONNX,
     ONNX_OPTIONS "cuda tensorrt" GPU_OPTIONS, .plain = "onnx-cuda", .makes_fp16 = true},
    {"openblas", FITS_PRODUCTS, ON_CPU, CPU_PROBE, GET_OPENBLAS, "", .plain = "openblas"},
    {"onednn", FITS_PRODUCTS, ON_CPU, CPU_PROBE, GET_ONEDNN, "", .plain = "openblas"},
    {"cublas", FITS_PRODUCTS, ON_GPU, CUDA_PROBE, GET_CUDA, GPU_OPTIONS, .plain = "cublas"},
    {"cublaslt", FITS_PRODUCTS, ON_GPU, CUDA_PROBE, GET_CUDA, GPU_OPTIONS, .plain = "cublas"},
    {"cublas-graph", FITS_PRODUCTS, ON_GPU, CUDA_PROBE, GET_CUDA, GPU_OPTIONS, .plain = "cublas"},
    {"nccl", 1U << MODEL_ALLREDUCE, ON_GPU, CUDA_PROBE, GET_CUDA, GPU_OPTIONS, .plain = "nccl"},
    {"memcpy", 1U << MODEL_COPY, ON_CPU, CPU_PROBE, "build and install batchsweep again", "",
     .plain = "memcpy"},
    {"cuda-copy", 1U << MODEL_COPY, ON_GPU, CUDA_PROBE, GET_CUDA, GPU_OPTIONS,
     .plain = "cuda-copy"},
    {"torch-eager", FITS_TORCH, ON_CPU | ON_GPU, PYTHON_PROBE, GET_PYTHON("torch"), EAGER_OPTIONS,
     .plain = "torch-eager"},
    {"torch-compile", FITS_TORCH, ON_CPU | ON_GPU, PYTHON_PROBE, GET_PYTHON("torch"),
     COMPILE_OPTIONS, .plain = "torch-eager"},
    {"torch-compile-triton", FITS_TORCH, ON_GPU, PYTHON_PROBE, GET_PYTHON("torch triton"),
     COMPILE_OPTIONS, .plain = "torch-eager"},
    {"jax", FITS_PYTHON, ON_CPU | ON_GPU, PYTHON_PROBE, GET_JAX, GPU_OPTIONS, .plain = "jax"},
    {"tensorflow", FITS_PYTHON, ON_CPU | ON_GPU, PYTHON_PROBE, GET_TENSORFLOW, GPU_OPTIONS,
     .plain = "tensorflow"},
    {"tensorflow-xla", FITS_PYTHON, ON_CPU | ON_GPU, PYTHON_PROBE, GET_TENSORFLOW, GPU_OPTIONS,
     .plain = "tensorflow"},
    {"server", 1U << MODEL_SERVER, ON_CPU | ON_GPU, PYTHON_PROBE, GET_PYTHON("httpx"),
     " stall_timeout_s api_key_env request ", .plain = "server"},
};

const struct backend *backend_at(size_t index) {
    return index < COUNT_OF(backends) ? &backends[index] : NULL;
}

const struct backend *backend_find(const char *name) {
    for (size_t i = 0; i < COUNT_OF(backends); i++)
        if (text_equal(backends[i].name, name))
            return &backends[i];
    return NULL;
}

struct strings backend_names(unsigned kinds) {
    struct strings names = {0};
    for (size_t i = 0; i < COUNT_OF(backends); i++)
        if (backends[i].models & kinds)
            strings_add(&names, backends[i].name);
    return names;
}

bool backend_reads_option(const struct backend *backend, const char *name) {
    char *word = text_format(" %s ", name);
    bool reads = !strchr(name, ' ') && strstr(backend->options, word);
    free(word);
    return reads;
}

struct strings backend_option_names(void) {
    struct strings names = {0};
    for (size_t i = 0; i < COUNT_OF(backends); i++) {
        char *words = text_copy(backends[i].options), *rest = words;
        for (const char *name; (name = strtok_r(rest, " ", &rest));)
            if (!strings_has(&names, name))
                strings_add(&names, name);
        free(words);
    }
    return names;
}

bool backend_needs_conversion(const struct backend *backend, const char *dtype) {
    return backend_is_onnx(backend) &&
           (text_equal(dtype, "int8") || (text_equal(dtype, "fp16") && !backend->makes_fp16));
}

static char *probe_path(const struct backend *backend) {
    char *relative = text_format("libexec/batchsweep/%s", backend->probe);
    char *path = path_installed(relative);
    free(relative);
    return path;
}

bool backend_follows_python(const struct backend *backend) {
    char *path = probe_path(backend);
    bool follows =
        text_ends_with(path, ".py") || (!backend_runs_on(backend, DEVICE_CPU) && file_exists(path));
    free(path);
    return follows;
}

bool backend_command(const struct backend *backend, const char *python, struct strings *words) {
    char *path = probe_path(backend);
    bool built = file_exists(path);
    if (built && text_ends_with(path, ".py"))
        strings_take(words, python ? text_copy(python) : child_python());
    if (built)
        strings_add(words, path);
    free(path);
    return built;
}

/* A library may print a banner, so the answer is the last line that parses as one. */
static cJSON *find_answer(char *output) {
    cJSON *answer = NULL;
    char *rest = NULL;
    for (char *line = strtok_r(output, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
        cJSON *parsed = cJSON_Parse(line);
        if (cJSON_IsObject(json_get(parsed, "backends"))) {
            cJSON_Delete(answer);
            answer = cJSON_DetachItemFromObjectCaseSensitive(parsed, "backends");
        }
        cJSON_Delete(parsed);
    }
    return answer;
}

/* Returns the probe's `backends`, or NULL and an error. */
static cJSON *ask_probe(const struct backend *backend, struct error *error) {
    struct strings words = {0};
    struct text output = {0};
    cJSON *answer = NULL;
    if (backend_command(backend, NULL, &words)) {
        strings_add(&words, "--describe");
        if (child_capture(words.at, BACKEND_DESCRIBE_TIMEOUT_S, &output, error))
            answer = find_answer(output.data);
    } else {
        error_set(error, "%s was not built", backend->probe);
    }
    free(output.data);
    strings_free(&words);
    return answer;
}

/* Then no `pip install` would help. */
static bool named_python_fails(void) {
    const char *named = getenv("BATCHSWEEP_PYTHON");
    if (!named || !*named)
        return false;
    char *argv[] = {child_python(), (char[]){"--version"}, NULL};
    struct text output = {0};
    struct error error = {0};
    bool runs = child_capture(argv, BACKEND_DESCRIBE_TIMEOUT_S, &output, &error);
    free(output.data);
    free(argv[0]);
    return !runs;
}

const cJSON *backend_describe(const struct backend *backend, cJSON *known) {
    if (json_get(known, backend->name))
        return json_get(known, backend->name);
    struct error error = {0};
    cJSON *answer = ask_probe(backend, &error);
    error_set(&error, "%s does not offer it", backend->probe);
    for (size_t i = 0; i < COUNT_OF(backends); i++) {
        if (!text_equal(backends[i].probe, backend->probe))
            continue;
        const cJSON *given = json_get(answer, backends[i].name);
        cJSON *entry = cJSON_IsObject(given) ? cJSON_Duplicate(given, true) : NULL;
        if (!entry) {
            entry = cJSON_CreateObject();
            cJSON_AddFalseToObject(entry, "available");
            cJSON_AddStringToObject(entry, "reason", error.message);
        }
        if (!json_text(entry, "install", NULL))
            json_set(entry, "install", cJSON_CreateString(backends[i].install));
        if (!json_flag(entry, "available", false) &&
            text_starts_with(json_text(entry, "install", ""), "pip ") && named_python_fails())
            json_set(entry, "install", cJSON_CreateString(MEND_PYTHON));
        json_set(known, backends[i].name, entry);
    }
    cJSON_Delete(answer);
    return json_get(known, backend->name);
}
