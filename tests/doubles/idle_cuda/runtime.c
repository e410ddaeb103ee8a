/* The parts of libcudart that a provider with kernels of its own needs. */
#include <cuda_runtime_api.h>
#include <stdio.h>

#include "tests/doubles/cuda/machine.h"

cudaError_t cudaGetDeviceProperties(struct cudaDeviceProp *prop, int device) {
    *prop = (struct cudaDeviceProp){.totalGlobalMem = machine_memory(),
                                    .sharedMemPerBlock = 48 << 10,
                                    .sharedMemPerBlockOptin = 227 << 10,
                                    .sharedMemPerMultiprocessor = 228 << 10,
                                    .warpSize = 32,
                                    .maxThreadsPerBlock = 1024,
                                    .maxThreadsPerMultiProcessor = 2048,
                                    .maxThreadsDim = {1024, 1024, 64},
                                    .maxGridSize = {0x7FFFFFFF, 65535, 65535},
                                    .major = (int)machine_number("CAPABILITY", 9),
                                    .multiProcessorCount = 132};
    snprintf(prop->name, sizeof prop->name, "%s", machine_name());
    return machine_gpu(device) < 0 ? cudaErrorInvalidDevice : cudaSuccess;
}

cudaError_t cudaStreamIsCapturing(cudaStream_t stream,
                                  enum cudaStreamCaptureStatus *pCaptureStatus) {
    (void)stream;
    *pCaptureStatus = cudaStreamCaptureStatusNone;
    return cudaSuccess;
}

const char *cudaGetErrorName(cudaError_t error) {
    return cudaGetErrorString(error);
}
