/* This probe's backends. */
#ifndef BATCHSWEEP_CUDA_BACKENDS_H
#define BATCHSWEEP_CUDA_BACKENDS_H

#include "worker/probes/kit/probe.h"

extern const struct probe_backend cublas_backend, cublaslt_backend, cublas_graph_backend,
    allreduce_backend, copy_backend;

/* All of them, and NULL: the symbol that main.c looks up in the module. */
extern const struct probe_backend *const cuda_backends[];

#endif
