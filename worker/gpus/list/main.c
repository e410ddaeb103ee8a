/* list-gpus: prints the object that gpu_list.h describes. */
#include <stdio.h>

#include "common/util/json.h"
#include "worker/gpus/driver.h"
#include "worker/gpus/nvml.h"

/* Only NVML knows the driver's own version; CUDA gives only the newest toolkit that it supports. */
static void add_driver(cJSON *answer, int cuda_version) {
    char version[NVML_VERSION_LENGTH] = "";
    struct nvml nvml;
    bool known = false;
    if (nvml_open(&nvml)) {
        known = nvml.driver_version(version, sizeof version) == 0;
        nvml.shutdown();
    }
    if (!known)
        snprintf(version, sizeof version, "for CUDA %d.%d", cuda_version / 1000,
                 cuda_version % 1000 / 10);
    cJSON_AddStringToObject(answer, "driver", version);
}

static cJSON *describe(const struct driver_gpu *gpu) {
    cJSON *entry = cJSON_CreateObject();
    cJSON_AddStringToObject(entry, "id", gpu->id);
    cJSON_AddStringToObject(entry, "name", gpu->name);
    cJSON_AddNumberToObject(entry, "memory_bytes", (double)gpu->memory_bytes);
    cJSON_AddStringToObject(entry, "bus", gpu->bus);
    return entry;
}

int main(void) {
    struct driver_list list = {0};
    struct error error = {0};
    cJSON *answer = cJSON_CreateObject();
    cJSON *gpus = cJSON_AddArrayToObject(answer, "gpus");
    if (driver_list(&list, &error)) {
        add_driver(answer, list.cuda_version);
        for (size_t i = 0; i < list.gpus.count; i++)
            cJSON_AddItemToArray(gpus, describe(&list.gpus.at[i]));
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
