/* A double of ONNX Runtime's CUDA and TensorRT providers. The real CPU library computes, on tensors
 * that are fetched from and put back in the CUDA double's device memory. It says what it is asked
 * on stderr, in lines that begin with "double:". ORT_DOUBLE_TROUBLE may be:
 *
 *   missing      the providers' libraries do not load
 *   some_on_cpu  three nodes fall back
 *   all_on_cpu   every node falls back
 *   engine_oom   TensorRT runs out of memory while it builds
 */
#ifndef BATCHSWEEP_DOUBLES_ONNXRUNTIME_DOUBLE_H
#define BATCHSWEEP_DOUBLES_ONNXRUNTIME_DOUBLE_H

#include <cuda_runtime_api.h>
#include <onnxruntime_c_api.h>
#include <stdbool.h>

/* The double serves one session at a time. */
struct pretend {
    const OrtApi *real;
    OrtLoggingFunction log;
    void *log_context;
    const char *provider; /* the first that the latest options have; NULL for the CPU */
    cudaStream_t stream;
    char *engines; /* TensorRT's cache folder */
    bool keeps_timings;
    bool has_run; /* a session gets its engine in its first run, and keeps it */
};

extern struct pretend pretend;

bool pretend_trouble(const char *name);
void pretend_log(OrtLoggingLevel severity, const char *message);

/* Builds or loads the engine for an input of that many elements. */
OrtStatus *providers_use_engine(size_t elements);

void providers_install(OrtApi *api);
void binding_install(OrtApi *api);

#endif
