/* A double of libcudart: devices, versions and errors. */
#include <stdio.h>

#include "tests/doubles/cuda/machine.h"
#include "tests/doubles/cuda/queue.h"

static cudaError_t check_device(int device) {
    if (!machine_visible())
        return cudaErrorNoDevice;
    return machine_gpu(device) < 0 ? cudaErrorInvalidDevice : cudaSuccess;
}

cudaError_t cudaGetDeviceCount(int *count) {
    if (machine_visible())
        *count = machine_visible();
    return check_device(0);
}

cudaError_t cudaSetDevice(int device) {
    cudaError_t error = check_device(device);
    if (error)
        return error;
    machine_select(device);
    return machine_fault("cudaSetDevice") ? cudaErrorDevicesUnavailable : cudaSuccess;
}

cudaError_t cudaGetDevice(int *device) {
    *device = machine_ordinal();
    return check_device(*device);
}

cudaError_t cudaSetDeviceFlags(unsigned flags) {
    return flags & ~(unsigned)cudaDeviceMask ? cudaErrorInvalidValue : queue_may_block();
}

cudaError_t cudaDeviceGetAttribute(int *value, enum cudaDeviceAttr attr, int device) {
    if (attr == cudaDevAttrL2CacheSize)
        *value = MACHINE_L2_BYTES;
    else if (attr == cudaDevAttrComputeCapabilityMajor)
        *value = (int)machine_number("CAPABILITY", 9);
    else
        machine_misuse("the double lacks this device attribute");
    return check_device(device);
}

cudaError_t cudaDeviceSynchronize(void) {
    return queue_wait_all();
}

cudaError_t cudaRuntimeGetVersion(int *runtimeVersion) {
    *runtimeVersion = CUDART_VERSION;
    return cudaSuccess;
}

cudaError_t cudaDriverGetVersion(int *driverVersion) {
    return cudaRuntimeGetVersion(driverVersion);
}

const char *cudaGetErrorString(cudaError_t error) {
    static char text[64];
    snprintf(text, sizeof text, "the double's error %d", (int)error);
    return error == cudaErrorMemoryAllocation ? "out of memory" : text;
}
