#include "worker/gpus/nvml.h"

#include "common/util/memory.h"
#include "worker/gpus/library.h"

bool nvml_open(struct nvml *nvml) {
    /* Where a call has two names, the newer comes second and overrides the older. */
    struct library_call calls[] = {
        {"nvmlInit_v2", &nvml->init, false},
        {"nvmlShutdown", &nvml->shutdown, false},
        {"nvmlSystemGetDriverVersion", &nvml->driver_version, false},
        {"nvmlDeviceGetHandleByUUID", &nvml->device, false},
        {"nvmlDeviceGetMemoryInfo", &nvml->memory, false},
        {"nvmlDeviceGetClockInfo", &nvml->clock, false},
        {"nvmlDeviceGetPowerUsage", &nvml->power, false},
        {"nvmlDeviceGetDeviceHandleFromMigDeviceHandle", &nvml->mig_parent, true},
        {"nvmlDeviceGetTotalEnergyConsumption", &nvml->energy, true},
        {"nvmlDeviceGetTemperature", &nvml->temperature, true},
        {"nvmlDeviceGetCurrentClocksThrottleReasons", &nvml->reasons, true},
        {"nvmlDeviceGetCurrentClocksEventReasons", &nvml->reasons, true},
        {"nvmlDeviceGetComputeRunningProcesses_v2", &nvml->processes, true},
        {"nvmlDeviceGetComputeRunningProcesses_v3", &nvml->processes, true},
    };
    struct error ignored = {0};
    *nvml = (struct nvml){0};
    return library_load("libnvidia-ml.so.1", calls, COUNT_OF(calls), &ignored) && nvml->init() == 0;
}
