#include "worker/probes/cuda/backends.h"

const struct probe_backend *const cuda_backends[] = {&cublas_backend,       &cublaslt_backend,
                                                     &cublas_graph_backend, &allreduce_backend,
                                                     &copy_backend,         NULL};
