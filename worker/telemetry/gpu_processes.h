/* Which of the processes on a card are ours. */
#ifndef BATCHSWEEP_TELEMETRY_GPU_PROCESSES_H
#define BATCHSWEEP_TELEMETRY_GPU_PROCESSES_H

#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#include "worker/gpus/nvml.h"

struct gpu_processes {
    int64_t others;
    int64_t own_bytes; /* 0 if not known */
};

/* Ours are `keeper` and its descendants. NVML's ids may be those of another PID namespace, or of a
 * server that works for us (MPS, a container daemon), so where none is recognised, one is taken to
 * be the probe. */
struct gpu_processes gpu_processes_sort(const struct nvml_process *processes, size_t count,
                                        pid_t reaper);

#endif
