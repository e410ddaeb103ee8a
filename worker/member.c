#include "worker/member.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "common/records/backend.h"
#include "common/util/child.h"
#include "common/util/clock.h"
#include "common/util/file.h"
#include "worker/reply.h"
#include "worker/telemetry/telemetry.h"

static const double EXIT_GRACE_S = 0.2, TICK_S = 0.05;

/* The longest that a block of samples should take; a cancelled probe gets at least this long. */
static const double BLOCK_GRACE_S = 1;

enum {
    PROTOCOL_VERSION = 1
};

void member_assign(struct member *member, const struct device *device) {
    member->device = record_copy(&device_type, device);
    if (device->kind == DEVICE_GPU && device->state == DEVICE_WORKING)
        member->telemetry = telemetry_open(device->device);
}

int64_t member_memory_limit(const struct task *task, const struct device *device) {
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
static char *list_gpus(const struct member *member) {
    const struct device *device = member->device;
    const struct strings *visible = &member->visible_gpus;
    struct text list = {0};
    if (device->kind == DEVICE_GPU)
        text_add(&list, device->device);
    for (size_t i = 0; list.length && member->task->linked && i < visible->count; i++)
        if (!text_equal(visible->at[i], device->device))
            text_addf(&list, ",%s", visible->at[i]);
    return text_take(&list);
}

static bool launch_probe(struct member *member, struct error *error) {
    const struct task *task = member->task;
    const struct device *device = member->device;
    struct strings command = {0}, environment = {0};
    char *gpus = list_gpus(member), *logs = path_folder(member->log), threads[24];
    snprintf(threads, sizeof threads, "%" PRId64, device->threads);
    child_environment(&environment);
    strings_set_variable(&environment, "CUDA_VISIBLE_DEVICES", gpus);
    strings_set_variable(&environment, "OMP_NUM_THREADS", threads);
    /* Built-in probes set the limit later, since some libraries hang if they start under it. */
    bool limit_now = device->kind == DEVICE_CPU && task->command.count;
    struct process_options options = {.command = &command,
                                      .environment = &environment,
                                      .folder = task->folder,
                                      .log = member->log,
                                      .cpus = device->cpus,
                                      .data_limit =
                                          limit_now ? member_memory_limit(task, device) : 0};
    bool ok = build_command(task, &command, error) && file_make_folders(logs, error) &&
              file_make_folders(task->cache_dir, error) &&
              process_start(&member->process, &options, error);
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
                                (double)member_memory_limit(task, device));

    cJSON *gang = cJSON_AddObjectToObject(request, "gang");
    cJSON_AddNumberToObject(gang, "size", (double)task->members.count);
    cJSON_AddNumberToObject(gang, "index", (double)call->index);
    if (*call->id)
        cJSON_AddStringToObject(gang, "id", call->id);
    cJSON_AddStringToObject(request, "cache_dir", task->cache_dir);
}

static void send_request(struct member *member, const struct call *call) {
    cJSON *request = cJSON_CreateObject();
    cJSON_AddStringToObject(request, "op", call_op_names[call->op]);
    if (call->op == CALL_LOAD)
        add_load_keys(request, member->task, member->device, call);
    else if (call->op == CALL_PREPARE)
        cJSON_AddNumberToObject(request, "batch", (double)call->batch);
    else if (call->op == CALL_RUN)
        cJSON_AddNumberToObject(request, "count", (double)call->count);
    char *line = json_print(request);
    process_request(&member->process, line);
    free(line);
    cJSON_Delete(request);
}

static void end_probe(struct member *member, double grace_s) {
    process_end(&member->process, grace_s);
    member->loaded = false;
}

bool member_must_abandon(const struct member *member) {
    const struct inbox *inbox = member->inbox;
    /* Waiting for a cancelled call keeps the model loaded, so wait as long as a reload takes. */
    double wait_s = member->loaded ? fmax(BLOCK_GRACE_S, member->load_s) : 0;
    bool waited = inbox->cancelled_at > 0 && clock_now() - inbox->cancelled_at >= wait_s;
    /* In a collective operation, the other members would wait forever for one that failed. */
    bool gang_failed = inbox->failure && inbox->failure->error != REPLY_UNSUPPORTED;
    return inbox->abandoned || gang_failed || waited;
}

static struct reply *await_reply(struct member *member, const struct call *call) {
    bool is_point = call->op == CALL_RUN || call->op == CALL_OUTPUT;
    double limit_s = is_point ? member->task->point_timeout_s : member->task->load_timeout_s;
    struct text line = {0};
    struct reply *reply = NULL;
    for (double end = clock_now() + (is_point ? call->timeout_s : limit_s); !reply;) {
        enum process_event event =
            process_wait(&member->process, member->inbox->channel->to_worker.fd,
                         fmin(TICK_S, end - clock_now()), &line);
        const struct reaper_report *report = &member->process.report;
        inbox_check(member->inbox);
        telemetry_poll(member->telemetry);
        if (event == PROCESS_LINE)
            reply = reply_parse(call, line.data, line.length);
        else if (event == PROCESS_ENDED)
            reply = reply_for_death(report->wait_status, report->tail);
        else if (event == PROCESS_TOO_LONG)
            reply = reply_failure(REPLY_FAILED, "probe's reply is longer than the limit of %d MiB",
                                  PROCESS_REPLY_LIMIT >> 20);
        else if (member_must_abandon(member))
            reply = reply_failure(REPLY_CANCELLED, "cancelled");
        else if (clock_now() >= end)
            reply = reply_failure(REPLY_TIMEOUT, "probe timed out in %s after %g s (%s_timeout_s)",
                                  call_op_names[call->op], limit_s, is_point ? "point" : "load");
    }
    free(line.data);
    return reply;
}

static struct reply *ask_probe(struct member *member, const struct call *call) {
    if (!member->process.reaper)
        return reply_failure(REPLY_CRASHED, "probe is gone");
    double started = clock_now();
    send_request(member, call);
    struct reply *reply = await_reply(member, call);
    if (reply->error && reply->error != REPLY_UNSUPPORTED) {
        bool stuck = reply->error == REPLY_TIMEOUT || reply->error == REPLY_CANCELLED;
        end_probe(member, stuck ? 0 : EXIT_GRACE_S);
    }
    if (call->op == CALL_LOAD) {
        member->loaded = !reply->error;
        member->load_s = clock_now() - started;
    }
    return reply;
}

static struct reply *start_probe(struct member *member, const struct task *task) {
    end_probe(member, EXIT_GRACE_S);
    record_free(&task_type, member->task);
    member->task = record_copy(&task_type, task);
    free(member->log);
    member->log = text_format("%s.%" PRId64 ".log", task->log, member->device->rank);
    struct error error = {0};
    if (launch_probe(member, &error))
        return record_new(&reply_type);
    return reply_failure(error.status == STATUS_CANNOT_WRITE ? REPLY_UNWRITABLE : REPLY_FAILED,
                         "%s", error.message);
}

static struct reply *perform(struct member *member, const struct call *call) {
    if (call->op >= CALL_GANG_ID)
        return ask_probe(member, call);
    if (call->op == CALL_START_PROBE && call->task)
        return start_probe(member, call->task);
    struct reply *reply = record_new(&reply_type);
    if (call->op == CALL_IS_LOADED)
        reply->loaded = member->loaded && text_equal(member->task->id, call->id);
    else if (call->op == CALL_END_PROBE)
        end_probe(member, EXIT_GRACE_S);
    else if (call->op == CALL_START_SENSORS)
        telemetry_begin(member->telemetry, member->process.reaper);
    else if (call->op == CALL_READ_SENSORS)
        telemetry_end(member->telemetry, reply->readings = record_new(&point_type));
    return reply;
}

struct reply *member_serve(struct member *member, const struct call *call) {
    struct reply *reply = perform(member, call);
    reply->serial = call->serial;
    reply->index = call->index;
    if (reply->error) {
        reply->device = record_copy(&device_type, member->device);
        record_set_text(&reply->log, member->log);
    }
    return reply;
}

void member_free(struct member *member) {
    end_probe(member, EXIT_GRACE_S);
    telemetry_close(member->telemetry);
    strings_free(&member->visible_gpus);
    record_free(&task_type, member->task);
    record_free(&device_type, member->device);
    free(member->log);
}
