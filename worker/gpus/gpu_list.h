/* The GPUs that this process may use, listed by a short-lived child so that the caller never loads
 * the CUDA driver. */
#ifndef BATCHSWEEP_GPUS_GPU_LIST_H
#define BATCHSWEEP_GPUS_GPU_LIST_H

#include "common/util/json.h"

/* Without persistence mode, the driver takes some seconds for each GPU. */
enum {
    GPUS_DRIVER_TIMEOUT_S = 120
};

/* Returns an object that the caller owns, never NULL:
 *   {"driver": "580.65", "gpus": [{"id": "GPU-…", "name": "…", "memory_bytes": N, "bus": "…"}]}
 * A GPU also has "power_limit_w" if NVML gives it; a MIG instance has that of its whole GPU.
 * Where the driver is absent or fails, "gpus" is empty and "reason" says why. Then "broken"
 * is true if a driver is there, but fails or hangs. */
cJSON *gpus_list(void);

#endif
