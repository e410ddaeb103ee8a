/* The built-in backends: which models each runs, and in which probe. The entries are static. */
#ifndef BATCHSWEEP_RECORDS_BACKEND_H
#define BATCHSWEEP_RECORDS_BACKEND_H

#include "common/records/model_kind.h"
#include "common/records/records.h"
#include "common/util/json.h"

/* Long enough for libraries on a cold shared file system. */
enum {
    BACKEND_DESCRIBE_TIMEOUT_S = 120
};

struct backend {
    const char *name;
    unsigned models;     /* a bit for each model_kind */
    unsigned devices;    /* a bit for each device_kind */
    const char *probe;   /* its file in libexec/batchsweep/; a .py one runs in the user's Python */
    const char *install; /* how to get it, unless its probe says */
    const char *options; /* the keys of `options` that it reads, each between spaces */
    const char *plain;   /* its runtime's plainest backend on the same device */
    bool makes_fp16;     /* it runs an fp32 ONNX file in fp16 without a conversion */
};

/* NULL past the last, or for an unknown name. */
const struct backend *backend_at(size_t index);
const struct backend *backend_find(const char *name);

/* The names of the backends that fit any of these kinds, a bit for each. The caller frees them. */
struct strings backend_names(unsigned kinds);

static inline bool backend_fits(const struct backend *backend, enum model_kind kind) {
    return backend->models >> kind & 1U;
}

static inline bool backend_runs_on(const struct backend *backend, enum device_kind kind) {
    return backend->devices >> kind & 1U;
}

/* Whether a model in Python must be exported for it. */
static inline bool backend_is_onnx(const struct backend *backend) {
    return backend_fits(backend, MODEL_ONNX);
}

/* Whether it fits the kind, or an export of it. */
static inline bool backend_can_run(const struct backend *backend, enum model_kind kind) {
    return backend_fits(backend, kind) || (backend_is_onnx(backend) && model_kinds[kind].in_python);
}

static inline bool backend_is_torch(const struct backend *backend) {
    return backend_fits(backend, MODEL_HUB) && !backend_is_onnx(backend);
}

bool backend_reads_option(const struct backend *backend, const char *name);

/* The options that any backend reads. The caller frees them. */
struct strings backend_option_names(void);

/* Whether ONNX Runtime's tools must convert an fp32 file before this backend runs it in `dtype`. */
bool backend_needs_conversion(const struct backend *backend, const char *dtype);

/* Whether it depends on the Python environment if the backend can run. Frameworks come from there,
 * and so may the libraries of the GPU backends. */
bool backend_follows_python(const struct backend *backend);

/* Appends the words that start the backend's probe. `python` may be NULL: then it is
 * BATCHSWEEP_PYTHON, else python3. False if the probe was not built. */
bool backend_command(const struct backend *backend, const char *python, struct strings *words);

/* Asks the backend's probe what is installed on this host, whether or not it has a GPU. `known` is
 * the caller's cache, an object, so that each probe is asked once. Returns the backend's entry in
 * it: {"available": true, "versions": {...}} or {"available": false, "reason": "...",
 * "install": "..."}. */
const cJSON *backend_describe(const struct backend *backend, cJSON *known);

#endif
