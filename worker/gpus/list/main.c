/* list-gpus: prints the object that gpu_list.h describes. */
#include <stdio.h>

#include "common/util/json.h"
#include "worker/gpus/driver.h"
#include "worker/gpus/nvml.h"

/* Only NVML knows the driver's own version; CUDA gives only the newest toolkit that it supports. */
static void add_driver(cJSON *answer, const struct nvml *nvml, int cuda_version) {
    char version[NVML_VERSION_LENGTH] = "";
    if (!nvml || nvml->driver_version(version, sizeof version) != 0)
        snprintf(version, sizeof version, "for CUDA %d.%d", cuda_version / 1000,
                 cuda_version % 1000 / 10);
    cJSON_AddStringToObject(answer, "driver", version);
}

static cJSON *describe(const struct driver_gpu *gpu, const struct nvml *nvml) {
    cJSON *entry = cJSON_CreateObject();
    cJSON_AddStringToObject(entry, "id", gpu->id);
    cJSON_AddStringToObject(entry, "name", gpu->name);
    cJSON_AddNumberToObject(entry, "memory_bytes", (double)gpu->memory_bytes);
    cJSON_AddStringToObject(entry, "bus", gpu->bus);
    void *device, *whole;
    unsigned milliwatts;
    if (nvml && nvml->power_limit && nvml_find(nvml, gpu->id, &device, &whole) &&
        nvml->power_limit(whole, &milliwatts) == 0)
        cJSON_AddNumberToObject(entry, "power_limit_w", milliwatts / 1e3);
    return entry;
}

int main(void) {
    struct driver_list list = {0};
    struct error error = {0};
    cJSON *answer = cJSON_CreateObject();
    cJSON *gpus = cJSON_AddArrayToObject(answer, "gpus");
    if (driver_list(&list, &error)) {
        struct nvml calls;
        const struct nvml *nvml = nvml_open(&calls) ? &calls : NULL;
        add_driver(answer, nvml, list.cuda_version);
        for (size_t i = 0; i < list.gpus.count; i++)
            cJSON_AddItemToArray(gpus, describe(&list.gpus.at[i], nvml));
        if (nvml)
            nvml->shutdown();
    } else {
        cJSON_AddStringToObject(answer, "reason", error.message);
        cJSON_AddBoolToObject(answer, "broken", list.broken);
    }
    char *line = json_print(answer);
    bool printed = puts(line) >= 0 && fflush(stdout) == 0;
    free(line);
    cJSON_Delete(answer);
    free(list.gpus.at);
    return printed ? STATUS_DONE : STATUS_CANNOT_WRITE;
}
