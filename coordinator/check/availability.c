#include "coordinator/check/availability.h"

#include "common/util/log.h"
#include "coordinator/output/table.h"
#include "worker/gpus/gpu_list.h"

static const cJSON *describe(struct availability *host, const struct backend *backend) {
    if (!host->described)
        host->described = cJSON_CreateObject();
    return backend_describe(backend, host->described);
}

const char *availability_missing(struct availability *host, const struct backend *backend) {
    const cJSON *entry = describe(host, backend);
    if (!json_flag(entry, "available", false))
        return json_text(entry, "reason", "not installed");
    /* Where there is a GPU, the workers are GPU workers unless the user hides it. */
    const char *cpu_only = json_text(entry, "cpu_only", NULL);
    return cpu_only && !(backend_runs_on(backend, DEVICE_CPU) && availability_no_gpu(host))
               ? cpu_only
               : NULL;
}

const char *availability_install(struct availability *host, const struct backend *backend) {
    return json_text(describe(host, backend), "install", "");
}

const char *availability_no_gpu(struct availability *host) {
    if (!host->gpus)
        host->gpus = gpus_list();
    bool has_gpu = cJSON_GetArraySize(json_get(host->gpus, "gpus")) > 0;
    return has_gpu ? NULL : json_text(host->gpus, "reason", "the driver lists none");
}

void availability_free(struct availability *host) {
    cJSON_Delete(host->described);
    cJSON_Delete(host->gpus);
}

static void add_row(struct table *table, const struct backend *backend, struct availability *host,
                    enum format format) {
    const char *missing = availability_missing(host, backend);
    bool on_cpu = backend_runs_on(backend, DEVICE_CPU),
         has_device = on_cpu || !availability_no_gpu(host);
    struct text kinds = {0}, detail = {0};
    for (enum model_kind kind = 0; kind < MODEL_KIND_COUNT; kind++)
        if (backend_can_run(backend, kind))
            text_add_item(&kinds, ", ", "%s", model_kinds[kind].name);
    table_add_text(table, backend->name);
    table_add_text(table, kinds.data);
    bool on_gpu = backend_runs_on(backend, DEVICE_GPU) &&
                  (missing || !json_get(describe(host, backend), "cpu_only"));
    table_add_text(table, !on_cpu ? "gpu" : on_gpu ? "cpu, gpu" : "cpu");
    table_add_text(table, missing ? "not installed" : has_device ? "available" : "no GPU here");
    const cJSON *version, *versions = json_get(describe(host, backend), "versions");
    cJSON_ArrayForEach (version, versions)
        if (!missing && version->string && cJSON_IsString(version))
            text_add_item(&detail, ", ", "%s %s", version->string, version->valuestring);
    if (missing && format != FORMAT_TABLE) /* too long for a cell of text: see print_missing */
        text_addf(&detail, "%s; %s", missing, availability_install(host, backend));
    table_add_text(table, detail.data ? detail.data : "");
    free(detail.data);
    free(kinds.data);
}

/* Adjacent backends with the same reason and remedy share one paragraph. */
static void print_missing(struct availability *host) {
    struct text names = {0};
    for (size_t i = 0; backend_at(i); i++) {
        const struct backend *backend = backend_at(i), *next = backend_at(i + 1);
        const char *reason = availability_missing(host, backend);
        const char *next_reason = next ? availability_missing(host, next) : NULL;
        if (!reason)
            continue;
        text_add_item(&names, ", ", "%s", backend->name);
        if (next_reason && text_equal(next_reason, reason) &&
            text_equal(availability_install(host, next), availability_install(host, backend)))
            continue;
        printf("\n%s:\n", names.data);
        format_print_line(stdout, "  %s", reason);
        format_print_line(stdout, "  %s", availability_install(host, backend));
        free(text_take(&names));
    }
    if (availability_no_gpu(host)) {
        putchar('\n');
        fflush(stdout);
        log_info("No GPU here: %s", availability_no_gpu(host));
    }
}

void availability_print(enum format format) {
    struct availability host = {0};
    struct table table = {0};
    table_add_keys(&table, "backend models devices status detail");
    for (size_t i = 0; backend_at(i); i++)
        add_row(&table, backend_at(i), &host, format);
    table_print(&table, format, "backends", stdout);
    if (format == FORMAT_TABLE)
        print_missing(&host);
    table_free(&table);
    availability_free(&host);
}
