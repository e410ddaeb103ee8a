/* The backends of probe-onnx. */
#ifndef BATCHSWEEP_ONNX_BACKENDS_H
#define BATCHSWEEP_ONNX_BACKENDS_H

#include "worker/probes/kit/probe.h"

extern const struct probe_backend onnx_cpu_backend, onnx_cuda_backend, onnx_tensorrt_backend;

#endif
