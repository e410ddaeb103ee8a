/* The libraries of a GPU provider. ONNX Runtime lists a provider whether or not they are there. */
#ifndef BATCHSWEEP_ONNX_LIBRARIES_H
#define BATCHSWEEP_ONNX_LIBRARIES_H

#include "worker/probes/onnx/runtime.h"

/* Loads CUDA's libraries and adds their versions, or fails with all that are missing. */
bool libraries_check(const struct runtime *runtime, bool tensorrt, struct reply *reply);

/* A GPU backend's `inspect`: the above, and on a host with a driver, that the provider loads. */
bool libraries_inspect(const struct probe_backend *backend, struct reply *reply);

#endif
