#include "worker/probes/onnx/backends.h"

int main(int argc, char **argv) {
    static const struct probe_backend *const backends[] = {&onnx_cpu_backend, &onnx_cuda_backend,
                                                           &onnx_tensorrt_backend, NULL};
    return probe_main(argc, argv, backends);
}
