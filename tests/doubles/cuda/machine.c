#include "tests/doubles/cuda/machine.h"

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static int current_ordinal;

const char *machine_text(const char *name, const char *fallback) {
    char variable[64];
    snprintf(variable, sizeof variable, "GPU_DOUBLE_%s", name);
    const char *value = getenv(variable);
    return value ? value : fallback;
}

long long machine_number(const char *name, long long fallback) {
    const char *value = machine_text(name, NULL);
    return value ? strtoll(value, NULL, 0) : fallback;
}

int machine_gpus(void) {
    long long count = machine_number("COUNT", 1);
    return count < MACHINE_MAX_GPUS ? (int)count : MACHINE_MAX_GPUS;
}

const char *machine_name(void) {
    static char name[128];
    snprintf(name, sizeof name, "%s (double)", machine_text("NAME", "Pretend GPU"));
    return name;
}

size_t machine_memory(void) {
    return (size_t)machine_number("MEMORY_MB", 256) << 20;
}

bool machine_mig(void) {
    return machine_number("MIG", 0);
}

void machine_uuid(int gpu, bool instance, unsigned char uuid[16]) {
    char host[128] = "", seed[256];
    gethostname(host, sizeof host - 1);
    snprintf(seed, sizeof seed, "%d %d %s", gpu, instance, machine_text("SEED", host));
    uint64_t hash = 0xCBF29CE484222325;
    for (int i = 0; i < 16; i++) {
        for (const char *c = seed; *c; c++)
            hash = (hash ^ (unsigned char)*c) * 0x100000001B3;
        uuid[i] = (unsigned char)(hash >> 40);
    }
}

void machine_id(int gpu, bool instance, char id[MACHINE_ID_SIZE]) {
    unsigned char u[16];
    machine_uuid(gpu, instance, u);
    snprintf(id, MACHINE_ID_SIZE,
             "%s-%02x%02x%02x%02x-%02x%02x-%02x%02x-%02x%02x-%02x%02x%02x%02x%02x%02x",
             instance ? "MIG" : "GPU", u[0], u[1], u[2], u[3], u[4], u[5], u[6], u[7], u[8], u[9],
             u[10], u[11], u[12], u[13], u[14], u[15]);
}

/* An index, or the start of a UUID. */
static int gpu_named(const char *word, size_t length) {
    char *end = NULL, id[MACHINE_ID_SIZE];
    long index = strtol(word, &end, 10);
    if (length > 0 && end == word + length)
        return index >= 0 && index < machine_gpus() ? (int)index : -1;
    for (int gpu = 0; length > 4 && gpu < machine_gpus(); gpu++) {
        machine_id(gpu, machine_mig(), id);
        if (strncmp(id, word, length) == 0)
            return gpu;
    }
    return -1;
}

/* As in the driver, the list is read once, ends at its first unknown entry, and is void if it
 * names a GPU twice. */
static const int *visible_gpus(int *count) {
    static int gpus[MACHINE_MAX_GPUS], known = -1;
    if (known < 0) {
        const char *list = getenv("CUDA_VISIBLE_DEVICES");
        uint64_t named = 0;
        for (known = 0; !list && known < machine_gpus(); known++)
            gpus[known] = known;
        while (list && *list) {
            size_t length = strcspn(list, ",");
            int gpu = gpu_named(list, length);
            if (gpu >= 0 && (named >> gpu & 1)) {
                known = 0;
                gpu = -1;
            }
            if (gpu < 0)
                break;
            named |= UINT64_C(1) << gpu;
            gpus[known++] = gpu;
            list += length + (list[length] == ',');
        }
    }
    *count = known;
    return gpus;
}

int machine_visible(void) {
    int count;
    visible_gpus(&count);
    return count;
}

int machine_gpu(int ordinal) {
    int count;
    const int *gpus = visible_gpus(&count);
    return ordinal >= 0 && ordinal < count ? gpus[ordinal] : -1;
}

int machine_ordinal(void) {
    return current_ordinal;
}

void machine_select(int ordinal) {
    current_ordinal = ordinal;
}

long long machine_trouble(const char *name, int gpu) {
    return machine_number("ON", gpu) == gpu ? machine_number(name, 0) : 0;
}

bool machine_fault(const char *call) {
    static long long calls;
    const char *fault = machine_text("FAULT", "");
    size_t length = strlen(call);
    if (strncmp(fault, call, length) != 0 || fault[length] != ':')
        return false;
    int gpu = machine_gpu(current_ordinal);
    if (machine_number("ON", gpu) != gpu || calls++ < machine_number("FAULT_AFTER", 0))
        return false;
    if (strcmp(fault + length, ":crash") == 0)
        abort();
    if (strcmp(fault + length, ":hang") == 0)
        machine_hang();
    return true;
}

void machine_misuse(const char *what) {
    fprintf(stderr, "GPU double: %s\n", what);
    abort();
}

void machine_hang(void) {
    for (;;)
        pause();
}

void *machine_new(size_t bytes) {
    void *block = calloc(1, bytes ? bytes : 1);
    if (!block)
        machine_misuse("the host is out of memory");
    return block;
}

double machine_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}
