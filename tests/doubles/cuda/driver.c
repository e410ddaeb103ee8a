/* A double of libcuda: the calls that list devices. */
#include <cuda.h>
#include <stdio.h>
#include <string.h>

#include "tests/doubles/cuda/machine.h"

/* The driver exports both versions; cuda.h declares one or both, depending on its own. */
#undef cuDeviceGetUuid
CUresult cuDeviceGetUuid(CUuuid *uuid, CUdevice dev);

static bool started;

static CUresult check(const void *result, CUdevice device) {
    if (!started)
        return CUDA_ERROR_NOT_INITIALIZED;
    if (!result)
        return CUDA_ERROR_INVALID_VALUE;
    return machine_gpu(device) < 0 ? CUDA_ERROR_INVALID_DEVICE : CUDA_SUCCESS;
}

CUresult cuInit(unsigned Flags) {
    if (Flags)
        return CUDA_ERROR_INVALID_VALUE;
    if (machine_fault("cuInit"))
        return CUDA_ERROR_SYSTEM_DRIVER_MISMATCH;
    started = machine_visible() > 0;
    return started ? CUDA_SUCCESS : CUDA_ERROR_NO_DEVICE;
}

CUresult cuGetErrorString(CUresult error, const char **pStr) {
    *pStr = error == CUDA_ERROR_NO_DEVICE ? "the double has no device" : "the double failed";
    return CUDA_SUCCESS;
}

CUresult cuDriverGetVersion(int *driverVersion) {
    *driverVersion = CUDA_VERSION;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int *count) {
    CUresult result = check(count, 0);
    if (!result)
        *count = machine_visible();
    return result;
}

CUresult cuDeviceGet(CUdevice *device, int ordinal) {
    CUresult result = check(device, ordinal);
    if (!result)
        *device = ordinal;
    return result;
}

CUresult cuDeviceGetName(char *name, int len, CUdevice dev) {
    CUresult result = check(name, dev);
    if (!result)
        snprintf(name, len, "%s", machine_name());
    return result;
}

CUresult cuDeviceTotalMem(size_t *bytes, CUdevice dev) {
    CUresult result = check(bytes, dev);
    if (!result)
        *bytes = machine_memory();
    return result;
}

CUresult cuDeviceGetPCIBusId(char *pciBusId, int len, CUdevice dev) {
    CUresult result = check(pciBusId, dev);
    if (!result)
        snprintf(pciBusId, len, "0000FFFE:%02X:00.0", 0xA0 + machine_gpu(dev));
    return result;
}

static CUresult get_uuid(CUuuid *uuid, CUdevice device, bool instance) {
    CUresult result = check(uuid, device);
    if (!result)
        machine_uuid(machine_gpu(device), instance, (unsigned char *)uuid->bytes);
    return result;
}

CUresult cuDeviceGetUuid(CUuuid *uuid, CUdevice dev) {
    return get_uuid(uuid, dev, false);
}

CUresult cuDeviceGetUuid_v2(CUuuid *uuid, CUdevice dev) {
    return get_uuid(uuid, dev, machine_mig());
}
