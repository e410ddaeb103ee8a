/* probe-cuda: the built-in models on NVIDIA GPUs. */
#include "worker/probes/cuda/backends.h"

int main(int argc, char **argv) {
    static const struct probe_backend *const backends[] = {
        &cublas_backend,    &cublaslt_backend, &cublas_graph_backend,
        &allreduce_backend, &copy_backend,     NULL};
    return probe_main(argc, argv, backends);
}
