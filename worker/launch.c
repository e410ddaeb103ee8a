#include "worker/launch.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "common/records/backend.h"
#include "common/util/child.h"
#include "common/util/file.h"

enum {
    PROTOCOL_VERSION = 1
};

int64_t launch_memory_limit(const struct task *task, const struct device *device) {
    bool limited = device->kind == DEVICE_CPU && isfinite(task->memory_limit_mb);
    return limited ? (int64_t)(task->memory_limit_mb * 0x1p20) : device->memory_bytes;
}

static bool build_command(const struct task *task, struct strings *words, struct error *error) {
    strings_add_all(words, &task->launcher);
    if (task->command.count) {
        strings_add_all(words, &task->command);
        return true;
    }
    const struct backend *backend = backend_find(task->backend);
    return (backend && backend_command(backend, *task->python ? task->python : NULL, words)) ||
           error_set(error, "its probe is not installed here; see `batchsweep backends`");
}

/* A probe sees its own GPU first, and the others only if it must reach them, as NCCL does. */
static char *list_gpus(const struct task *task, const struct device *device,
                       const struct strings *visible) {
    struct text list = {0};
    if (device->kind == DEVICE_GPU)
        text_add(&list, device->device);
    for (size_t i = 0; list.length && task->linked && i < visible->count; i++)
        if (!text_equal(visible->at[i], device->device))
            text_addf(&list, ",%s", visible->at[i]);
    return text_take(&list);
}

bool launch_probe(const struct task *task, const struct device *device,
                  const struct strings *visible_gpus, const char *log, struct process *process,
                  struct error *error) {
    struct strings command = {0}, environment = {0};
    char *gpus = list_gpus(task, device, visible_gpus), *logs = path_folder(log), threads[24];
    snprintf(threads, sizeof threads, "%" PRId64, device->threads);
    child_environment(&environment);
    strings_set_variable(&environment, "CUDA_VISIBLE_DEVICES", gpus);
    strings_set_variable(&environment, "OMP_NUM_THREADS", threads);
    if (!task->command.count) { /* where a built-in probe looks for pip's libraries */
        char *python = *task->python ? text_copy(task->python) : child_python();
        strings_set_variable(&environment, "BATCHSWEEP_PYTHON", python);
        free(python);
    }
    /* Built-in probes set the limit later, since some libraries hang if they start under it. */
    bool limit_now = device->kind == DEVICE_CPU && task->command.count;
    struct process_options options = {.command = &command,
                                      .environment = &environment,
                                      .folder = task->folder,
                                      .log = log,
                                      .cpus = device->cpus,
                                      .data_limit =
                                          limit_now ? launch_memory_limit(task, device) : 0};
    bool ok = build_command(task, &command, error) && file_make_folders(logs, error) &&
              file_make_folders(task->cache_dir, error) && process_start(process, &options, error);
    free(logs);
    free(gpus);
    strings_free(&environment);
    strings_free(&command);
    return ok;
}

static void add_load_keys(cJSON *request, const struct task *task, const struct device *device,
                          const struct call *call) {
    cJSON_AddNumberToObject(request, "protocol", PROTOCOL_VERSION);
    cJSON_AddRawToObject(request, "model", task->model);
    cJSON_AddStringToObject(request, "backend", task->backend);

    cJSON *where = cJSON_AddObjectToObject(request, "device");
    cJSON_AddStringToObject(where, "kind", device_kind_names[device->kind]);
    cJSON_AddStringToObject(where, "id", device->device);
    cJSON_AddStringToObject(where, "class", device->device_class);
    cJSON_AddNumberToObject(where, "threads", (double)device->threads);
    if (device->kind == DEVICE_CPU)
        cJSON_AddNumberToObject(where, "memory_limit_bytes",
                                (double)launch_memory_limit(task, device));

    cJSON *gang = cJSON_AddObjectToObject(request, "gang");
    cJSON_AddNumberToObject(gang, "size", (double)task->members.count);
    cJSON_AddNumberToObject(gang, "index", (double)call->index);
    for (size_t i = 0; i < task->hosts.count && i < task->devices.count; i++) {
        cJSON *member = cJSON_CreateObject();
        cJSON_AddStringToObject(member, "host", task->hosts.at[i]);
        cJSON_AddStringToObject(member, "id", task->devices.at[i]);
        json_append(gang, "members", member);
    }
    if (*call->id)
        cJSON_AddStringToObject(gang, "id", call->id);
    cJSON_AddStringToObject(request, "cache_dir", task->cache_dir);
    cJSON_AddStringToObject(request, "conversions_dir", task->conversions_dir);
    cJSON_AddStringToObject(request, "run", task->run);
}

static void add_numbers(cJSON *request, const char *key, const struct series *numbers) {
    json_set(request, key, cJSON_CreateDoubleArray(numbers->at, (int)numbers->count));
}

char *launch_request(const struct task *task, const struct device *device,
                     const struct call *call) {
    cJSON *request = cJSON_CreateObject();
    cJSON_AddStringToObject(request, "op", call_op_names[call->op]);
    if (call->op == CALL_LOAD)
        add_load_keys(request, task, device, call);
    else if (call->op == CALL_PREPARE)
        cJSON_AddNumberToObject(request, "batch", (double)call->batch);
    else if (call->op == CALL_RUN)
        cJSON_AddNumberToObject(request, "count", (double)call->count);
    if (call->op == CALL_INFER) {
        add_numbers(request, "positions", &call->positions);
        add_numbers(request, "items", &call->items);
        cJSON_AddNumberToObject(request, "rest", (double)call->rest);
    } else if (call->op == CALL_VALUES) {
        cJSON_AddNumberToObject(request, "output", (double)call->output);
        add_numbers(request, "indices", &call->indices);
    }
    char *line = json_print(request);
    cJSON_Delete(request);
    return line;
}
