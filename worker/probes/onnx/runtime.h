/* ONNX Runtime: finding the library, its environment, and what its errors and its log mean. */
#ifndef BATCHSWEEP_ONNX_RUNTIME_H
#define BATCHSWEEP_ONNX_RUNTIME_H

#include <onnxruntime_c_api.h>
#include <stdatomic.h>

#include "worker/probes/gpu/gpu.h"
#include "worker/probes/kit/probe.h"
#include "worker/probes/onnx/placement.h"

enum {
    RUNTIME_OLDEST_RELEASE = 15
};

#define RUNTIME_GPU_PACKAGE "onnxruntime-gpu[cuda,cudnn]"

/* A backend's `variant`. */
struct provider {
    const char *name; /* as ONNX Runtime lists it */
    int min_release;  /* the N of the oldest 1.N that will do */
    bool on_gpu;
};

/* Start from {0}. It must not move once started. The library stays loaded. */
struct runtime {
    const OrtApi *api;
    const char *path; /* the library's */
    int release;
    OrtEnv *env;
    struct placement *placement; /* borrowed: reads the log while a session is created */
    const struct gpu *gpu;       /* borrowed; NULL unless a GPU is open */
    atomic_bool logged_oom;
};

/* A backend's `describe`. */
bool runtime_describe(const struct probe_backend *backend, struct reply *reply);

bool runtime_start(struct runtime *runtime, struct reply *reply);
void runtime_stop(struct runtime *runtime);

/* Has `placement` read the log, until this is called with NULL. */
void runtime_watch_placement(struct runtime *runtime, struct placement *placement);

/* Puts a non-NULL status in the reply, as `oom` or `failed`, and releases it. */
void runtime_fail(struct runtime *runtime, OrtStatus *status, struct reply *reply);

static inline bool runtime_check(struct runtime *runtime, OrtStatus *status, struct reply *reply) {
    if (status)
        runtime_fail(runtime, status, reply);
    return !status;
}

/* Calls a function of the API; false, with the reason in the reply, if it fails. */
#define ORT_CALL(runtime, reply, call) runtime_check(runtime, (runtime)->api->call, reply)

#endif
