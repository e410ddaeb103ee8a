#include "worker/member.h"

#include <inttypes.h>
#include <math.h>

#include "common/util/clock.h"
#include "worker/launch.h"
#include "worker/reply.h"
#include "worker/telemetry/telemetry.h"

static const double EXIT_GRACE_S = 0.2, TICK_S = 0.05;

/* The longest that a block of samples should take; a cancelled probe gets at least this long. */
static const double BLOCK_GRACE_S = 1;

void member_assign(struct member *member, struct device *device) {
    member->device = device;
    if (device->kind == DEVICE_GPU && device->state == DEVICE_WORKING)
        member->telemetry = telemetry_open(device->device);
}

static void end_probe(struct member *member, double grace_s) {
    process_end(&member->process, grace_s);
    member->loaded = false;
}

bool member_must_abandon(const struct member *member) {
    const struct inbox *inbox = member->inbox;
    /* Waiting for a cancelled call saves the loaded model, which is worth its time to load. */
    double worth_s = member->loaded ? fmax(BLOCK_GRACE_S, member->load_s) : 0;
    bool tired = inbox->cancelled_at > 0 && clock_now() - inbox->cancelled_at >= worth_s;
    /* Members that work on together may be waiting for the one that failed. */
    bool gang_failed = inbox->failure && !reply_is_error(inbox->failure, "unsupported");
    return inbox->abandoned || gang_failed || tired;
}

static cJSON *await_reply(struct member *member, const cJSON *request, double seconds,
                          const char *limit_name, double limit_s) {
    struct text line = {0};
    cJSON *reply = NULL;
    for (double end = clock_now() + seconds; !reply;) {
        enum process_event event = process_wait(&member->process, member->inbox->mail->in.fd,
                                                fmin(TICK_S, end - clock_now()), &line);
        const struct reaper_report *report = &member->process.report;
        inbox_check(member->inbox);
        telemetry_poll(member->telemetry);
        if (event == PROCESS_LINE)
            reply = reply_parse(request, line.data, line.length);
        else if (event == PROCESS_ENDED)
            reply = reply_for_death(report->wait_status, report->tail);
        else if (event == PROCESS_TOO_LONG)
            reply = reply_failure("failed", "probe's reply is longer than the limit of %d MiB",
                                  PROCESS_REPLY_LIMIT >> 20);
        else if (member_must_abandon(member))
            reply = reply_failure("cancelled", "cancelled");
        else if (clock_now() >= end)
            reply = reply_failure("timeout", "probe timed out in %s after %g s (%s)",
                                  json_text(request, "op", ""), limit_s, limit_name);
    }
    free(line.data);
    return reply;
}

/* `seconds` is what is left of the point's time; NAN for a request that loads or compiles. */
static cJSON *ask(struct member *member, const cJSON *request, double seconds) {
    if (!member->process.reaper)
        return reply_failure("crashed", "probe is gone");
    char *line = json_print(request);
    process_request(&member->process, line);
    free(line);
    const struct task *task = member->task;
    cJSON *reply = isnan(seconds) ? await_reply(member, request, task->load_timeout_s,
                                                "load_timeout_s", task->load_timeout_s)
                                  : await_reply(member, request, seconds, "point_timeout_s",
                                                task->point_timeout_s);
    if (!reply_is_ok(reply) && !reply_is_error(reply, "unsupported")) {
        bool stuck = reply_is_error(reply, "timeout") || reply_is_error(reply, "cancelled");
        end_probe(member, stuck ? 0 : EXIT_GRACE_S);
    }
    return reply;
}

static cJSON *start(struct member *member, const cJSON *call) {
    end_probe(member, EXIT_GRACE_S);
    struct error error = {0};
    record_free(&task_type, member->task);
    member->task = task_from_json(json_get(call, "task"), &error);
    if (!member->task)
        return reply_failure("failed", "%s", error.message);
    free(member->log);
    member->log = text_format("%s.%" PRId64 ".log", member->task->log, member->device->rank);
    if (!launch_probe(member->task, member->device, &member->visible_gpus, member->log,
                      &member->process, &error))
        return reply_failure(error.status == STATUS_CANNOT_WRITE ? "unwritable" : "failed", "%s",
                             error.message);
    return reply_success();
}

static cJSON *load(struct member *member, const cJSON *call, size_t index) {
    if (!member->task)
        return reply_failure("crashed", "probe is gone");
    double started = clock_now();
    cJSON *request =
        launch_load_request(member->task, member->device, index, json_text(call, "gang_id", ""));
    cJSON *reply = ask(member, request, NAN);
    cJSON_Delete(request);
    member->loaded = reply_is_ok(reply);
    member->load_s = clock_now() - started;
    return reply;
}

static cJSON *holds(const struct member *member, const cJSON *call) {
    cJSON *reply = reply_success();
    cJSON_AddBoolToObject(
        reply, "loaded", member->loaded && text_equal(member->task->id, json_text(call, "id", "")));
    return reply;
}

static cJSON *readings(struct member *member) {
    struct point *point = record_new(&point_type);
    telemetry_end(member->telemetry, point);
    cJSON *reply = reply_success();
    json_set(reply, "point", record_to_json(&point_type, point));
    record_free(&point_type, point);
    return reply;
}

static cJSON *perform(struct member *member, const cJSON *call, size_t index) {
    switch (json_integer(call, "op", CALL_READY)) {
    case CALL_HOLDS:
        return holds(member, call);
    case CALL_START:
        return start(member, call);
    case CALL_LOAD:
        return load(member, call, index);
    case CALL_ASK:
        return ask(member, json_get(call, "request"), json_number(call, "seconds", NAN));
    case CALL_READINGS:
        return readings(member);
    case CALL_WATCH:
        telemetry_begin(member->telemetry, member->process.reaper);
        return reply_success();
    case CALL_END:
        end_probe(member, EXIT_GRACE_S);
        return reply_success();
    default:
        return reply_success();
    }
}

cJSON *member_serve(struct member *member, const cJSON *call, size_t index) {
    cJSON *reply = perform(member, call, index);
    if (!reply_is_ok(reply)) {
        cJSON_AddNumberToObject(reply, "rank", (double)member->device->rank);
        cJSON_AddStringToObject(reply, "host", member->device->host);
        cJSON_AddStringToObject(reply, "device", member->device->device);
        cJSON_AddStringToObject(reply, "log", member->log ? member->log : "");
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
