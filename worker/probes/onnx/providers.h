/* ONNX Runtime's CUDA and TensorRT providers: the precisions that they have, and their options. */
#ifndef BATCHSWEEP_ONNX_PROVIDERS_H
#define BATCHSWEEP_ONNX_PROVIDERS_H

#include "worker/probes/gpu/gpu.h"
#include "worker/probes/onnx/model.h"

extern const struct provider providers_cuda, providers_tensorrt;

static inline bool providers_use_tensorrt(const struct model *model) {
    return model->load->backend->variant == &providers_tensorrt;
}

/* Refuses a dtype that the provider lacks. Must be called before CUDA's libraries load. */
bool providers_choose_precision(const struct model *model, struct reply *reply);

/* Loads CUDA's provider, and TensorRT's if asked. Needs a driver, but no GPU. */
bool providers_load(struct runtime *runtime, bool tensorrt, struct reply *reply);

/* Session options with the backend's providers, on the GPU's stream if it has one yet. TensorRT
 * keeps its engines in `engines`. The caller releases *made, whether this succeeds or not. */
bool providers_make_options(struct model *model, const struct gpu *gpu, const char *engines,
                            OrtSessionOptions **made, struct reply *reply);

#endif
