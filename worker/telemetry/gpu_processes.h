/* Which of the processes on a GPU are the probe's. */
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

/* The probe's are `reaper` and its descendants. NVML may list ids of another PID namespace, or a
 * server that works for the probe (MPS, a container daemon). So if no process is recognised, one is
 * assumed to be the probe. */
struct gpu_processes gpu_processes_classify(const struct nvml_process *processes, size_t count,
                                            pid_t reaper);

#endif
