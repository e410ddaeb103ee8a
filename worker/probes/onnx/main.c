#include "worker/probes/onnx/backends.h"
#include "worker/probes/pip/pip.h"

int main(int argc, char **argv) {
    static const struct probe_backend *const backends[] = {&onnx_cpu_backend, &onnx_cuda_backend,
                                                           &onnx_tensorrt_backend, NULL};
    pip_use_libraries(argv);
    return probe_main(argc, argv, backends);
}
