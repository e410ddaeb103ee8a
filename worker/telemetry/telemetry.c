#include "worker/telemetry/telemetry.h"

#include <math.h>

#include "common/util/clock.h"
#include "common/util/text.h"
#include "worker/gpus/nvml.h"
#include "worker/telemetry/gpu_processes.h"
#include "worker/telemetry/power.h"

static const double READING_PERIOD_S = 0.05;

enum {
    MAX_PROCESSES = 256
};

/* A busy card normally sits at its power cap, and set clocks are its owner's choice. */
static const struct {
    const char *name;
    enum nvml_reason bit;
    bool alarming;
} reasons[] = {
    {"application_clocks", NVML_APPLICATION_CLOCKS, false},
    {"sw_power_cap", NVML_SW_POWER_CAP, false},
    {"hw_slowdown", NVML_HW_SLOWDOWN, true},
    {"sync_boost", NVML_SYNC_BOOST, false},
    {"sw_thermal", NVML_SW_THERMAL, true},
    {"hw_thermal", NVML_HW_THERMAL, true},
    {"hw_power_brake", NVML_HW_POWER_BRAKE, true},
    {"display_clocks", NVML_DISPLAY_CLOCKS, false},
};

/* What has been seen of one point. */
struct watch {
    pid_t reaper;
    double began, next_reading;
    int64_t memory_bytes, other_processes;
    double sm_clock_mhz, memory_clock_mhz, temperature_c;
    bool seen_working;
    unsigned long long reasons;
    struct power power;
};

struct telemetry {
    struct nvml nvml;
    void *device; /* has the memory and the processes */
    void *gpu;    /* has the other sensors; it differs for a MIG instance */
    bool watching;
    struct watch watch;
};

static int64_t larger(int64_t a, int64_t b) {
    return a > b ? a : b;
}

struct telemetry *telemetry_open(const char *device_id) {
    struct nvml nvml;
    void *device = NULL, *gpu = NULL;
    bool mig = text_starts_with(device_id, "MIG-");
    if (!(mig || text_starts_with(device_id, "GPU-")) || !nvml_open(&nvml))
        return NULL;
    if (nvml.device(device_id, &device) != 0 ||
        (mig && (!nvml.mig_parent || nvml.mig_parent(device, &gpu) != 0))) {
        nvml.shutdown();
        return NULL;
    }
    struct telemetry *telemetry = memory_new(1, sizeof *telemetry);
    *telemetry = (struct telemetry){.nvml = nvml, .device = device, .gpu = mig ? gpu : device};
    return telemetry;
}

void telemetry_close(struct telemetry *telemetry) {
    if (telemetry)
        telemetry->nvml.shutdown();
    free(telemetry);
}

/* Reads nothing yet, since the device would wait meanwhile. */
void telemetry_begin(struct telemetry *telemetry, pid_t reaper) {
    if (!telemetry)
        return;
    telemetry->watching = true;
    telemetry->watch = (struct watch){.reaper = reaper,
                                      .began = clock_now(),
                                      .sm_clock_mhz = NAN,
                                      .memory_clock_mhz = NAN,
                                      .temperature_c = NAN};
}

static void read_power(const struct nvml *nvml, void *gpu, struct watch *watch) {
    unsigned long long millijoules = 0;
    unsigned milliwatts = 0;
    if (nvml->energy && nvml->energy(gpu, &millijoules) == 0)
        power_add_energy(&watch->power, clock_now() - watch->began, (double)millijoules / 1e3);
    else if (nvml->power(gpu, &milliwatts) == 0)
        power_add_watts(&watch->power, clock_now() - watch->began, milliwatts / 1e3);
}

static void read_clocks(const struct nvml *nvml, void *gpu, struct watch *watch) {
    unsigned long long active = 0;
    unsigned value = 0;
    if (nvml->reasons && nvml->reasons(gpu, &active) == 0)
        watch->reasons |= active;
    if (nvml->temperature && nvml->temperature(gpu, NVML_DIE_SENSOR, &value) == 0)
        watch->temperature_c = fmax(watch->temperature_c, value);
    /* The clocks of a card that rests between two blocks stand only until it is seen at work. */
    bool resting = active & NVML_IDLE;
    if (resting && watch->seen_working)
        return;
    if (!watch->seen_working)
        watch->sm_clock_mhz = watch->memory_clock_mhz = NAN;
    watch->seen_working = !resting;
    if (nvml->clock(gpu, NVML_SM_CLOCK, &value) == 0)
        watch->sm_clock_mhz = fmin(watch->sm_clock_mhz, value);
    if (nvml->clock(gpu, NVML_MEMORY_CLOCK, &value) == 0)
        watch->memory_clock_mhz = fmin(watch->memory_clock_mhz, value);
}

static void read_gpu_processes(const struct nvml *nvml, void *device, struct watch *watch) {
    struct nvml_process processes[MAX_PROCESSES];
    unsigned count = MAX_PROCESSES;
    struct gpu_processes gpu_processes = {0};
    int result = nvml->processes ? nvml->processes(device, &count, processes) : -1;
    if (result == 0)
        gpu_processes = gpu_processes_sort(processes, count, watch->reaper);
    else if (result == NVML_INSUFFICIENT_SIZE)
        gpu_processes.others = count - 1;
    /* What the whole device holds is ours only while we have it to ourselves. */
    struct nvml_memory memory;
    if (!gpu_processes.own_bytes && !gpu_processes.others && nvml->memory(device, &memory) == 0)
        gpu_processes.own_bytes = (int64_t)memory.used;
    watch->memory_bytes = larger(watch->memory_bytes, gpu_processes.own_bytes);
    watch->other_processes = larger(watch->other_processes, gpu_processes.others);
}

void telemetry_poll(struct telemetry *telemetry) {
    if (!telemetry || !telemetry->watching || clock_now() < telemetry->watch.next_reading)
        return;
    /* A MIG instance shares its card's power with the other instances. */
    if (telemetry->gpu == telemetry->device)
        read_power(&telemetry->nvml, telemetry->gpu, &telemetry->watch);
    read_clocks(&telemetry->nvml, telemetry->gpu, &telemetry->watch);
    read_gpu_processes(&telemetry->nvml, telemetry->device, &telemetry->watch);
    telemetry->watch.next_reading = clock_now() + READING_PERIOD_S;
}

/* No reason's name is part of another's. */
static unsigned long long reasons_of(const struct point *point) {
    unsigned long long bits = 0;
    for (size_t i = 0; i < COUNT_OF(reasons); i++)
        if (strstr(point->throttle, reasons[i].name))
            bits |= reasons[i].bit;
    return bits;
}

static void set_reasons(struct point *point, unsigned long long bits) {
    struct text names = {0};
    text_add(&names, "");
    for (size_t i = 0; i < COUNT_OF(reasons); i++) {
        if (!(bits & reasons[i].bit))
            continue;
        text_addf(&names, "%s%s", names.length ? "," : "", reasons[i].name);
        if (reasons[i].alarming)
            point->flags |= FLAG_THROTTLED;
    }
    record_set_text(&point->throttle, names.data);
    free(names.data);
}

void telemetry_end(struct telemetry *telemetry, struct point *point) {
    if (!telemetry || !telemetry->watching)
        return;
    telemetry_poll(telemetry);
    telemetry->watching = false;
    const struct watch *watch = &telemetry->watch;
    point->memory_bytes = larger(point->memory_bytes, watch->memory_bytes);
    point->power_w = power_mean_w(&watch->power);
    point->sm_clock_mhz = watch->sm_clock_mhz;
    point->memory_clock_mhz = watch->memory_clock_mhz;
    point->temperature_c = watch->temperature_c;
    point->other_processes = watch->other_processes;
    if (watch->other_processes > 0)
        point->flags |= FLAG_DISTURBED;
    set_reasons(point, watch->reasons);
}

void telemetry_merge(struct point *point, const struct point *member) {
    bool first = isnan(point->power_w) && isnan(point->sm_clock_mhz) && isnan(point->temperature_c);
    /* A gang's power is not known unless every member's is. */
    point->power_w = first ? member->power_w : point->power_w + member->power_w;
    point->memory_bytes = larger(point->memory_bytes, member->memory_bytes);
    point->sm_clock_mhz = fmin(point->sm_clock_mhz, member->sm_clock_mhz);
    point->memory_clock_mhz = fmin(point->memory_clock_mhz, member->memory_clock_mhz);
    point->temperature_c = fmax(point->temperature_c, member->temperature_c);
    point->other_processes = larger(point->other_processes, member->other_processes);
    point->flags |= member->flags & (FLAG_THROTTLED | FLAG_DISTURBED);
    set_reasons(point, reasons_of(point) | reasons_of(member));
}
