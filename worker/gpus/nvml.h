/* The read-only part of NVML that batchsweep uses, declared as NVIDIA's nvml.h has it, which not
 * every toolkit ships. Each call returns 0 for success; a device is an opaque pointer. */
#ifndef BATCHSWEEP_GPUS_NVML_H
#define BATCHSWEEP_GPUS_NVML_H

#include <limits.h>
#include <stdbool.h>

enum {
    NVML_INSUFFICIENT_SIZE = 7,
    NVML_SM_CLOCK = 1,
    NVML_MEMORY_CLOCK = 2,
    NVML_DIE_SENSOR = 0,
    NVML_VERSION_LENGTH = 80,
};

/* Why the clocks are below their highest. */
enum nvml_reason {
    NVML_IDLE = 0x1,
    NVML_APPLICATION_CLOCKS = 0x2,
    NVML_SW_POWER_CAP = 0x4,
    NVML_HW_SLOWDOWN = 0x8,
    NVML_SYNC_BOOST = 0x10,
    NVML_SW_THERMAL = 0x20,
    NVML_HW_THERMAL = 0x40,
    NVML_HW_POWER_BRAKE = 0x80,
    NVML_DISPLAY_CLOCKS = 0x100,
};

#define NVML_NOT_AVAILABLE ULLONG_MAX

struct nvml_memory {
    unsigned long long total, free, used;
};

struct nvml_process {
    unsigned pid;
    unsigned long long memory_bytes; /* or NVML_NOT_AVAILABLE */
    unsigned gpu_instance, compute_instance;
};

struct nvml {
    int (*init)(void);
    int (*shutdown)(void);
    int (*driver_version)(char *version, unsigned length);
    int (*device)(const char *uuid, void **device);
    int (*memory)(void *device, struct nvml_memory *memory);
    int (*clock)(void *device, int which, unsigned *mhz);
    int (*power)(void *device, unsigned *milliwatts);
    /* These are NULL where the driver lacks them. */
    int (*mig_parent)(void *instance, void **parent);
    int (*energy)(void *device, unsigned long long *millijoules);
    int (*power_limit)(void *device, unsigned *milliwatts);
    int (*temperature)(void *device, int sensor, unsigned *celsius);
    int (*reasons)(void *device, unsigned long long *reasons);
    int (*processes)(void *device, unsigned *count, struct nvml_process *processes);
};

/* False where NVML is absent or does not start. After true, call nvml->shutdown() at the end. */
bool nvml_open(struct nvml *nvml);

/* The device with this id, and the GPU that has its sensors: itself, or a MIG instance's parent. */
bool nvml_find(const struct nvml *nvml, const char *id, void **device, void **gpu);

#endif
