/* A libcudnn that only starts. GPU_DOUBLE_CUDNN_MINOR is its minor version. */
#include "tests/doubles/idle_cuda/idle.h"

MAY_FAIL(cudnnCreate)
RETURNS(cudnnGetVersion, 90000)
DOES_NOTHING(cudnnDestroy)
DOES_NOTHING(cudnnSetStream)

int cudnnGetProperty(int type, int *value);
int cudnnGetProperty(int type, int *value) {
    *value = (int[]){9, (int)machine_number("CUDNN_MINOR", 0), 0}[type];
    return 0;
}

/* The real library's words. */
const char *cudnnGetErrorString(int status);
const char *cudnnGetErrorString(int status) {
    return status == 4004 ? "CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED"
                          : "CUDNN_STATUS_INTERNAL_ERROR";
}
