#include "worker/gpus/nvml.h"

#include "common/util/memory.h"
#include "worker/gpus/library.h"

/* Of two names for one call, the newer stands second and so wins. */
static const struct library_call calls[] = {
    {"nvmlInit_v2", offsetof(struct nvml, init), false},
    {"nvmlShutdown", offsetof(struct nvml, shutdown), false},
    {"nvmlSystemGetDriverVersion", offsetof(struct nvml, driver_version), false},
    {"nvmlDeviceGetHandleByUUID", offsetof(struct nvml, device), false},
    {"nvmlDeviceGetMemoryInfo", offsetof(struct nvml, memory), false},
    {"nvmlDeviceGetClockInfo", offsetof(struct nvml, clock), false},
    {"nvmlDeviceGetPowerUsage", offsetof(struct nvml, power), false},
    {"nvmlDeviceGetDeviceHandleFromMigDeviceHandle", offsetof(struct nvml, card_of_mig), true},
    {"nvmlDeviceGetTotalEnergyConsumption", offsetof(struct nvml, energy), true},
    {"nvmlDeviceGetTemperature", offsetof(struct nvml, temperature), true},
    {"nvmlDeviceGetCurrentClocksThrottleReasons", offsetof(struct nvml, reasons), true},
    {"nvmlDeviceGetCurrentClocksEventReasons", offsetof(struct nvml, reasons), true},
    {"nvmlDeviceGetComputeRunningProcesses_v2", offsetof(struct nvml, processes), true},
    {"nvmlDeviceGetComputeRunningProcesses_v3", offsetof(struct nvml, processes), true},
};

bool nvml_open(struct nvml *nvml) {
    struct error ignored = {0};
    *nvml = (struct nvml){0};
    return library_load("libnvidia-ml.so.1", calls, COUNT_OF(calls), nvml, &ignored) &&
           nvml->init() == 0;
}
