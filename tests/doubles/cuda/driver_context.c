/* A double of libcuda: the calls that the Python probe makes, on the first visible GPU. */
#include <cuda.h>
#include <string.h>

#include "tests/doubles/cuda/machine.h"
#include "tests/doubles/cuda/memory.h"

static char primary;
static CUcontext current;

CUresult cuDeviceGetAttribute(int *pi, CUdevice_attribute attrib, CUdevice dev) {
    if (attrib == CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE)
        *pi = MACHINE_L2_BYTES;
    else if (attrib == CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)
        *pi = (int)machine_number("SMS", 132);
    else
        machine_misuse("the double lacks this device attribute");
    return dev ? CUDA_ERROR_INVALID_DEVICE : CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *pctx, CUdevice dev) {
    *pctx = (CUcontext)&primary;
    return dev ? CUDA_ERROR_INVALID_DEVICE : CUDA_SUCCESS;
}

CUresult cuCtxSetCurrent(CUcontext ctx) {
    current = ctx;
    return cuCtxSynchronize();
}

CUresult cuCtxSynchronize(void) {
    return current == (CUcontext)&primary ? CUDA_SUCCESS : CUDA_ERROR_INVALID_CONTEXT;
}

CUresult cuMemAlloc(CUdeviceptr *dptr, size_t bytesize) {
    *dptr = (CUdeviceptr)place_allocate(PLACE_DEVICE, bytesize);
    return *dptr ? cuCtxSynchronize() : CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult cuMemGetInfo(size_t *free, size_t *total) {
    *total = machine_memory();
    *free = *total - place_used(PLACE_DEVICE);
    return cuCtxSynchronize();
}

CUresult cuMemsetD8(CUdeviceptr dstDevice, unsigned char uc, size_t N) {
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): the driver's addresses are integers */
    void *bytes = place_bytes(PLACE_DEVICE, (void *)dstDevice, N);
    if (!bytes || (N == (size_t)2 * MACHINE_L2_BYTES && machine_fault("l2_flush")))
        return CUDA_ERROR_INVALID_VALUE;
    memset(bytes, uc, N);
    return cuCtxSynchronize();
}
