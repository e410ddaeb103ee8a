#include "worker/telemetry/telemetry.h"

#include <math.h>

#include "common/util/clock.h"
#include "common/util/text.h"
#include "worker/gpus/nvml.h"
#include "worker/telemetry/gpu_processes.h"
#include "worker/telemetry/power.h"

static const double READING_PERIOD_S = 0.05;

enum {
    MAX_PROCESSES = 256,
    /* NVML also reports hw_slowdown during a change of clocks. So it counts only if one of this
     * many further readings shows it again. */
    CONFIRMING_READINGS = 3
};

/* The power cap is normal under load, and fixed clocks are deliberate, so neither flags a point. */
static const struct {
    const char *name;
    enum nvml_reason bit;
    bool throttles;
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

/* For one point. */
struct readings {
    pid_t reaper;
    double began, next_reading;
    int64_t memory_bytes, other_processes;
    double sm_clock_mhz, memory_clock_mhz, temperature_c;
    bool seen_working;
    unsigned long long reasons;
    int readings_to_confirm; /* left for the latest hw_slowdown */
    struct power power;
};

struct telemetry {
    struct nvml nvml;
    void *device; /* has the memory and the processes */
    void *gpu;    /* has the other sensors: the device, or a MIG instance's parent */
    bool active;
    struct readings readings;
};

static int64_t max_of(int64_t a, int64_t b) {
    return a > b ? a : b;
}

struct telemetry *telemetry_open(const char *device_id) {
    struct nvml nvml;
    void *device = NULL, *gpu = NULL;
    bool is_gpu = text_starts_with(device_id, "GPU-") || text_starts_with(device_id, "MIG-");
    if (!is_gpu || !nvml_open(&nvml))
        return NULL;
    if (!nvml_find(&nvml, device_id, &device, &gpu)) {
        nvml.shutdown();
        return NULL;
    }
    struct telemetry *telemetry = memory_new(1, sizeof *telemetry);
    *telemetry = (struct telemetry){.nvml = nvml, .device = device, .gpu = gpu};
    return telemetry;
}

void telemetry_close(struct telemetry *telemetry) {
    if (telemetry)
        telemetry->nvml.shutdown();
    free(telemetry);
}

/* Takes no reading yet, because that would delay the first sample. */
void telemetry_begin(struct telemetry *telemetry, pid_t reaper) {
    if (!telemetry)
        return;
    telemetry->active = true;
    telemetry->readings = (struct readings){.reaper = reaper,
                                            .began = clock_now(),
                                            .sm_clock_mhz = NAN,
                                            .memory_clock_mhz = NAN,
                                            .temperature_c = NAN};
}

static void read_power(const struct nvml *nvml, void *gpu, struct readings *readings) {
    unsigned long long millijoules = 0;
    unsigned milliwatts = 0;
    if (nvml->energy && nvml->energy(gpu, &millijoules) == 0)
        power_add_energy(&readings->power, clock_now() - readings->began,
                         (double)millijoules / 1e3);
    else if (nvml->power(gpu, &milliwatts) == 0)
        power_add_watts(&readings->power, clock_now() - readings->began, milliwatts / 1e3);
}

/* Returns the reasons that hold now. */
static unsigned long long read_reasons(const struct nvml *nvml, void *gpu,
                                       struct readings *readings) {
    unsigned long long active = 0;
    if (!nvml->reasons || nvml->reasons(gpu, &active) != 0)
        return 0;
    readings->reasons |= active & ~(unsigned long long)NVML_HW_SLOWDOWN;
    if (readings->readings_to_confirm) {
        readings->reasons |= active;
        readings->readings_to_confirm--;
    }
    if (active & NVML_HW_SLOWDOWN)
        readings->readings_to_confirm = CONFIRMING_READINGS;
    return active;
}

static void read_clocks(const struct nvml *nvml, void *gpu, struct readings *readings) {
    bool idle = read_reasons(nvml, gpu, readings) & NVML_IDLE;
    unsigned value = 0;
    if (nvml->temperature && nvml->temperature(gpu, NVML_DIE_SENSOR, &value) == 0)
        readings->temperature_c = fmax(readings->temperature_c, value);
    /* A GPU may idle between two blocks. Idle clocks count only if it is never seen working. */
    if (idle && readings->seen_working)
        return;
    if (!readings->seen_working)
        readings->sm_clock_mhz = readings->memory_clock_mhz = NAN;
    readings->seen_working = !idle;
    if (nvml->clock(gpu, NVML_SM_CLOCK, &value) == 0)
        readings->sm_clock_mhz = fmin(readings->sm_clock_mhz, value);
    if (nvml->clock(gpu, NVML_MEMORY_CLOCK, &value) == 0)
        readings->memory_clock_mhz = fmin(readings->memory_clock_mhz, value);
}

static void read_gpu_processes(const struct nvml *nvml, void *device, struct readings *readings) {
    struct nvml_process processes[MAX_PROCESSES];
    unsigned count = MAX_PROCESSES;
    struct gpu_processes found = {0};
    int result = nvml->processes ? nvml->processes(device, &count, processes) : -1;
    if (result == 0)
        found = gpu_processes_classify(processes, count, readings->reaper);
    else if (result == NVML_INSUFFICIENT_SIZE)
        found.others = count - 1;
    /* The device's total is the probe's only if no other process uses the device. */
    struct nvml_memory memory;
    if (!found.own_bytes && !found.others && nvml->memory(device, &memory) == 0)
        found.own_bytes = (int64_t)memory.used;
    readings->memory_bytes = max_of(readings->memory_bytes, found.own_bytes);
    readings->other_processes = max_of(readings->other_processes, found.others);
}

void telemetry_poll(struct telemetry *telemetry) {
    if (!telemetry || !telemetry->active || clock_now() < telemetry->readings.next_reading)
        return;
    /* A MIG instance shares its GPU's power with the other instances. */
    if (telemetry->gpu == telemetry->device)
        read_power(&telemetry->nvml, telemetry->gpu, &telemetry->readings);
    read_clocks(&telemetry->nvml, telemetry->gpu, &telemetry->readings);
    read_gpu_processes(&telemetry->nvml, telemetry->device, &telemetry->readings);
    telemetry->readings.next_reading = clock_now() + READING_PERIOD_S;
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
        text_add_item(&names, ",", "%s", reasons[i].name);
        if (reasons[i].throttles)
            point->flags |= FLAG_THROTTLED;
    }
    record_set_text(&point->throttle, names.data);
    free(names.data);
}

void telemetry_end(struct telemetry *telemetry, struct point *point) {
    if (!telemetry || !telemetry->active)
        return;
    telemetry_poll(telemetry);
    telemetry->active = false;
    struct readings *readings = &telemetry->readings;
    /* A short point may have had only one reading. */
    if (readings->readings_to_confirm == CONFIRMING_READINGS &&
        !(readings->reasons & NVML_HW_SLOWDOWN)) {
        clock_sleep(fmax(0, readings->next_reading - clock_now()));
        read_reasons(&telemetry->nvml, telemetry->gpu, readings);
    }
    point->memory_bytes = max_of(point->memory_bytes, readings->memory_bytes);
    point->power_w = power_mean_w(&readings->power);
    point->sm_clock_mhz = readings->sm_clock_mhz;
    point->memory_clock_mhz = readings->memory_clock_mhz;
    point->temperature_c = readings->temperature_c;
    point->other_processes = readings->other_processes;
    if (readings->other_processes > 0)
        point->flags |= FLAG_DISTURBED;
    set_reasons(point, readings->reasons);
}

void telemetry_merge(struct point *point, const struct point *member) {
    bool first = isnan(point->power_w) && isnan(point->sm_clock_mhz) && isnan(point->temperature_c);
    /* A gang's power is not known unless every member's is. */
    point->power_w = first ? member->power_w : point->power_w + member->power_w;
    point->memory_bytes = max_of(point->memory_bytes, member->memory_bytes);
    point->sm_clock_mhz = fmin(point->sm_clock_mhz, member->sm_clock_mhz);
    point->memory_clock_mhz = fmin(point->memory_clock_mhz, member->memory_clock_mhz);
    point->temperature_c = fmax(point->temperature_c, member->temperature_c);
    point->other_processes = max_of(point->other_processes, member->other_processes);
    point->flags |= member->flags & (FLAG_THROTTLED | FLAG_DISTURBED);
    set_reasons(point, reasons_of(point) | reasons_of(member));
}
