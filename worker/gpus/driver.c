#include "worker/gpus/driver.h"

#include <ctype.h>
#include <stdio.h>

#include "common/util/text.h"
#include "worker/gpus/library.h"

enum {
    UUID_BYTES = 16,
    CUDA_ERROR_STUB_LIBRARY = 34,
    CUDA_ERROR_NO_DEVICE = 100,
};

/* As in cuda.h, where CUresult and CUdevice are ints and success is 0. */
struct driver {
    int (*init)(unsigned flags);
    int (*error_text)(int result, const char **text);
    int (*version)(int *version);
    int (*count)(int *count);
    int (*device)(int *device, int ordinal);
    int (*name)(char *name, int length, int device);
    int (*memory)(size_t *bytes, int device);
    int (*bus)(char *bus, int length, int device);
    int (*uuid)(unsigned char *uuid, int device);
    int (*parent_uuid)(unsigned char *uuid, int device);
};

static bool load(struct driver *driver, struct error *error) {
    struct library_call calls[] = {
        {"cuInit", &driver->init, false},
        {"cuGetErrorString", &driver->error_text, false},
        {"cuDriverGetVersion", &driver->version, false},
        {"cuDeviceGetCount", &driver->count, false},
        {"cuDeviceGet", &driver->device, false},
        {"cuDeviceGetName", &driver->name, false},
        {"cuDeviceTotalMem_v2", &driver->memory, false},
        {"cuDeviceGetPCIBusId", &driver->bus, false},
        {"cuDeviceGetUuid_v2", &driver->uuid, false},
        {"cuDeviceGetUuid", &driver->parent_uuid, true},
    };
    return library_load("libcuda.so.1", calls, COUNT_OF(calls), error);
}

static bool succeeded(const struct driver *driver, int result, struct error *error) {
    if (result == 0)
        return true;
    const char *text = NULL;
    driver->error_text(result, &text);
    return error_set(error, "the CUDA driver says: %s (error %d)", text ? text : "unknown", result);
}

/* The older call gives the parent GPU's UUID for a MIG instance. */
static bool is_mig(const struct driver *driver, int device, const unsigned char *uuid,
                   const char *name) {
    unsigned char parent[UUID_BYTES];
    return strstr(name, " MIG ") ||
           (driver->parent_uuid && driver->parent_uuid(parent, device) == 0 &&
            memcmp(parent, uuid, UUID_BYTES) != 0);
}

static void print_id(const char *prefix, const unsigned char *uuid, char *id, size_t size) {
    int length = snprintf(id, size, "%s", prefix);
    for (int i = 0; i < UUID_BYTES; i++) {
        bool dash = i == 0 || i == 4 || i == 6 || i == 8 || i == 10;
        length += snprintf(id + length, size - length, "%s%02x", dash ? "-" : "", uuid[i]);
    }
}

/* The driver writes capitals and perhaps a domain of eight digits; sysfs pads that to four. */
static void read_bus(const struct driver *driver, int device, char *bus, size_t size) {
    char given[20] = "", *rest = NULL;
    if (driver->bus(given, sizeof given - 1, device) != 0)
        return;
    unsigned domain = (unsigned)strtoul(given, &rest, 16);
    snprintf(bus, size, "%04x%s", domain, rest);
    for (char *c = bus; *c; c++)
        *c = (char)tolower((unsigned char)*c);
}

static bool read_gpu(const struct driver *driver, int ordinal, struct driver_gpu *gpu,
                     struct error *error) {
    int device = 0;
    size_t memory = 0;
    unsigned char uuid[UUID_BYTES];
    if (!succeeded(driver, driver->device(&device, ordinal), error) ||
        !succeeded(driver, driver->name(gpu->name, sizeof gpu->name - 1, device), error) ||
        !succeeded(driver, driver->memory(&memory, device), error) ||
        !succeeded(driver, driver->uuid(uuid, device), error))
        return error_wrap(error, "GPU %d", ordinal);
    gpu->memory_bytes = memory;
    print_id(is_mig(driver, device, uuid, gpu->name) ? "MIG" : "GPU", uuid, gpu->id,
             sizeof gpu->id);
    read_bus(driver, device, gpu->bus, sizeof gpu->bus);
    return true;
}

bool driver_list(struct driver_list *list, struct error *error) {
    struct driver driver = {0};
    int count = 0;
    if (!load(&driver, error))
        return error_wrap(error, "no usable NVIDIA driver was found");
    int result = driver.init(0);
    list->broken = result != CUDA_ERROR_STUB_LIBRARY && result != CUDA_ERROR_NO_DEVICE;
    if (!succeeded(&driver, result, error) ||
        !succeeded(&driver, driver.version(&list->cuda_version), error) ||
        !succeeded(&driver, driver.count(&count), error))
        return false;
    for (int ordinal = 0; ordinal < count; ordinal++) {
        struct driver_gpu gpu = {0};
        if (!read_gpu(&driver, ordinal, &gpu, error))
            return false;
        vec_push(&list->gpus, gpu);
    }
    list->broken = false;
    return count > 0 || error_set(error, "the CUDA driver shows no GPU");
}

bool driver_find(const char *id, int *ordinal, struct error *error) {
    struct driver_list list = {0};
    bool listed = driver_list(&list, error);
    *ordinal = -1;
    for (size_t i = 0; listed && i < list.gpus.count; i++)
        if (text_equal(list.gpus.at[i].id, id))
            *ordinal = (int)i;
    free(list.gpus.at);
    return *ordinal >= 0 ||
           error_set(error,
                     "the probe cannot see %s: it is not among the %zu GPUs that are visible. "
                     "Check that the launcher passes on the GPU and CUDA_VISIBLE_DEVICES",
                     id, list.gpus.count);
}
