#include "coordinator/check/availability.h"

#include "worker/gpus/gpu_list.h"

const cJSON *availability_describe(struct availability *host, const struct backend *backend) {
    if (!host->described)
        host->described = cJSON_CreateObject();
    return backend_describe(backend, host->described);
}

const char *availability_reason(struct availability *host, const struct backend *backend) {
    return json_text(availability_describe(host, backend), "reason", "not installed");
}

char *availability_missing(struct availability *host, const struct backend *backend) {
    if (json_flag(availability_describe(host, backend), "available", false))
        return NULL;
    return text_format("%s; %s", availability_reason(host, backend), backend->install);
}

static const cJSON *listed_gpus(struct availability *host) {
    if (!host->gpus)
        host->gpus = gpus_list();
    return host->gpus;
}

bool availability_has_gpu(struct availability *host) {
    return cJSON_GetArraySize(json_get(listed_gpus(host), "gpus")) > 0;
}

const char *availability_no_gpu_reason(struct availability *host) {
    return json_text(listed_gpus(host), "reason", "the driver lists none");
}

const char *availability_devices(const struct backend *backend) {
    if (!backend_runs_on(backend, DEVICE_GPU))
        return "cpu";
    return backend_runs_on(backend, DEVICE_CPU) ? "cpu, gpu" : "gpu";
}

void availability_free(struct availability *host) {
    cJSON_Delete(host->described);
    cJSON_Delete(host->gpus);
}
