/* The parts of libcuda that the provider binds, besides those that list devices. */
#include "tests/doubles/idle_cuda/idle.h"

UNUSED(cuCtxGetCurrent)
UNUSED(cuCtxPopCurrent_v2)
UNUSED(cuCtxPushCurrent_v2)
UNUSED(cuCtxSetCurrent)
UNUSED(cuDevicePrimaryCtxRelease_v2)
UNUSED(cuDevicePrimaryCtxRetain)
UNUSED(cuGetErrorName)
UNUSED(cuMemGetInfo_v2)
UNUSED(cuTensorMapEncodeTiled)
