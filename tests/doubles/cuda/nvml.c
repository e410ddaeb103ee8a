/* A double of libnvidia-ml. It sees every GPU, whatever CUDA_VISIBLE_DEVICES says, and the
 * processes that the CUDA double has published in GPU_DOUBLE_STATE. */
#include <dirent.h>
#include <fcntl.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tests/doubles/cuda/machine.h"
#include "worker/gpus/nvml.h"

/* NVML's header is not in every toolkit, so nothing declares these. */
#pragma GCC diagnostic ignored "-Wmissing-prototypes"

enum {
    SUCCESS = 0,
    UNINITIALIZED = 1,
    INVALID_ARGUMENT = 2,
    NOT_SUPPORTED = 3,
    NOT_FOUND = 6,
    DRIVER_NOT_LOADED = 9,
    WATTS = 250,
    LIMIT_WATTS = 400,
    FOREIGN_BYTES = 1 << 20,
    UNSEEN_PID = 1 << 23, /* beyond Linux's largest */
};

struct handle {
    int gpu;
    bool instance;
};

static struct handle handles[MACHINE_MAX_GPUS][2];
static int starts;
static long long readings;

/* The sensors belong to the GPU: a MIG instance has none. */
static int check_gpu(const struct handle *device) {
    return !starts ? UNINITIALIZED : device->instance ? INVALID_ARGUMENT : SUCCESS;
}

int nvmlInit_v2(void) {
    if (machine_fault("nvmlInit_v2"))
        return DRIVER_NOT_LOADED;
    starts++;
    return SUCCESS;
}

int nvmlShutdown(void) {
    if (starts-- == 0)
        machine_misuse("NVML was shut down more often than started");
    return SUCCESS;
}

int nvmlSystemGetDriverVersion(char *version, unsigned length) {
    snprintf(version, length, "%s", machine_text("DRIVER", "0.0-double"));
    return starts ? SUCCESS : UNINITIALIZED;
}

int nvmlDeviceGetHandleByUUID(const char *uuid, struct handle **device) {
    char id[MACHINE_ID_SIZE];
    for (int gpu = 0; starts && gpu < machine_gpus(); gpu++) {
        for (int instance = 0; instance <= machine_mig(); instance++) {
            handles[gpu][instance] = (struct handle){gpu, instance};
            machine_id(gpu, instance, id);
            if (strcmp(id, uuid) == 0) {
                *device = &handles[gpu][instance];
                return SUCCESS;
            }
        }
    }
    return starts ? NOT_FOUND : UNINITIALIZED;
}

int nvmlDeviceGetDeviceHandleFromMigDeviceHandle(const struct handle *instance,
                                                 struct handle **gpu) {
    *gpu = &handles[instance->gpu][0];
    return instance->instance ? SUCCESS : INVALID_ARGUMENT;
}

static void add_process(struct nvml_process process, struct nvml_process *list, unsigned room,
                        unsigned *count) {
    if (*count < room)
        list[*count] = process;
    ++*count;
}

static bool is_held(DIR *folder, const char *name, struct stat *status) {
    int file = openat(dirfd(folder), name, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return false;
    bool held = flock(file, LOCK_SH | LOCK_NB) != 0 && fstat(file, status) == 0;
    close(file);
    return held;
}

int nvmlDeviceGetComputeRunningProcesses_v3(const struct handle *device, unsigned *count,
                                            struct nvml_process *list) {
    char id[MACHINE_ID_SIZE];
    unsigned room = *count, shift = machine_number("PID_NAMESPACE", 0) ? UNSEEN_PID : 0;
    *count = 0;
    for (long long i = 0; i < machine_trouble("FOREIGN", device->gpu); i++)
        add_process((struct nvml_process){2 * UNSEEN_PID + i, FOREIGN_BYTES, -1U, -1U}, list, room,
                    count);
    machine_id(device->gpu, false, id);
    DIR *folder = opendir(machine_text("STATE", ""));
    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
        struct stat file;
        if (strncmp(entry->d_name, id, strlen(id)) != 0)
            continue;
        int pid = (int)strtol(entry->d_name + strlen(id) + 1, NULL, 10);
        if (is_held(folder, entry->d_name, &file))
            add_process((struct nvml_process){pid + shift, file.st_size, -1U, -1U}, list, room,
                        count);
    }
    if (folder)
        closedir(folder);
    return !starts ? UNINITIALIZED : *count > room ? NVML_INSUFFICIENT_SIZE : SUCCESS;
}

int nvmlDeviceGetMemoryInfo(const struct handle *device, struct nvml_memory *memory) {
    struct nvml_process list[64];
    unsigned count = sizeof list / sizeof *list;
    int result = nvmlDeviceGetComputeRunningProcesses_v3(device, &count, list);
    *memory = (struct nvml_memory){.total = machine_memory()};
    for (unsigned i = 0; result == SUCCESS && i < count; i++)
        memory->used += list[i].memory_bytes;
    memory->free = memory->total - memory->used;
    return result;
}

static bool resting(void) {
    return machine_number("RESTS", 0) && readings % 2;
}

int nvmlDeviceGetCurrentClocksEventReasons(const struct handle *device,
                                           unsigned long long *reasons) {
    bool changing_clocks = readings < 63 && machine_number("CLOCK_CHANGES", 0) >> readings & 1;
    readings++;
    *reasons = (unsigned long long)machine_trouble("THROTTLE", device->gpu);
    *reasons |= changing_clocks ? NVML_HW_SLOWDOWN : 0;
    *reasons |= resting() ? NVML_IDLE : 0;
    return check_gpu(device);
}

int nvmlDeviceGetClockInfo(const struct handle *device, int which, unsigned *mhz) {
    bool slowed = machine_trouble("THROTTLE", device->gpu);
    *mhz = which == NVML_MEMORY_CLOCK ? 2000 : resting() ? 200 : slowed ? 750 : 1500;
    return check_gpu(device);
}

int nvmlDeviceGetTemperature(const struct handle *device, int sensor, unsigned *celsius) {
    *celsius = machine_trouble("THROTTLE", device->gpu) & NVML_SW_THERMAL ? 90 : 50;
    return sensor == NVML_DIE_SENSOR ? check_gpu(device) : INVALID_ARGUMENT;
}

int nvmlDeviceGetPowerUsage(const struct handle *device, unsigned *milliwatts) {
    *milliwatts = WATTS * 1000;
    return check_gpu(device);
}

int nvmlDeviceGetEnforcedPowerLimit(const struct handle *device, unsigned *milliwatts) {
    long long cap = machine_trouble("POWER_LIMIT_MW", device->gpu);
    *milliwatts = cap ? (unsigned)cap : LIMIT_WATTS * 1000;
    return machine_fault("nvmlDeviceGetEnforcedPowerLimit") ? NOT_SUPPORTED : check_gpu(device);
}

/* It moves ten times a second, as a GPU's does. */
int nvmlDeviceGetTotalEnergyConsumption(const struct handle *device,
                                        unsigned long long *millijoules) {
    *millijoules = (unsigned long long)floor(machine_seconds() * 10) * WATTS * 100;
    return machine_fault("nvmlDeviceGetTotalEnergyConsumption") ? NOT_SUPPORTED : check_gpu(device);
}
