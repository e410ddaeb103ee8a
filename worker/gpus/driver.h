/* The visible GPUs, from the CUDA driver; no toolkit is needed. Only list-gpus and probes use it,
 * since the driver cannot be unloaded and does not survive a fork. */
#ifndef BATCHSWEEP_GPUS_DRIVER_H
#define BATCHSWEEP_GPUS_DRIVER_H

#include <stdint.h>

#include "common/util/error.h"
#include "common/util/memory.h"

struct driver_gpu {
    char id[48]; /* GPU-UUID, or MIG-UUID for a MIG instance */
    char name[256];
    char bus[32]; /* as in /sys/bus/pci/devices/; empty if not known */
    uint64_t memory_bytes;
};

/* Start from {0}, and free(gpus.at) at the end, after a failure too. */
struct driver_list {
    VEC(struct driver_gpu) gpus; /* the index is the ordinal that cudaSetDevice takes */
    int cuda_version;            /* the newest that the driver supports, as in 13000 */
    bool broken; /* after a failure: it is not just that the host has no driver or no GPU */
};

bool driver_list(struct driver_list *list, struct error *error);

/* The ordinal of the GPU with this id. */
bool driver_find(const char *id, int *ordinal, struct error *error);

#endif
