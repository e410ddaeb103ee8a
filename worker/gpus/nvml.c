#include "worker/gpus/nvml.h"

#include "common/util/memory.h"
#include "common/util/text.h"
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
        {"nvmlDeviceGetEnforcedPowerLimit", &nvml->power_limit, true},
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

bool nvml_find(const struct nvml *nvml, const char *id, void **device, void **gpu) {
    if (nvml->device(id, device) != 0)
        return false;
    *gpu = *device;
    return !text_starts_with(id, "MIG-") ||
           (nvml->mig_parent && nvml->mig_parent(*device, gpu) == 0);
}
