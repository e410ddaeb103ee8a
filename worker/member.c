#include "worker/member.h"

#include <inttypes.h>
#include <math.h>

#include "common/util/clock.h"
#include "worker/check/check.h"
#include "worker/gpus/gpu_list.h"
#include "worker/launch.h"
#include "worker/reply.h"
#include "worker/telemetry/telemetry.h"

static const double EXIT_GRACE_S = 0.2, TICK_S = 0.05;

/* The longest that a block of samples should take; a cancelled probe gets at least this long. */
static const double BLOCK_GRACE_S = 1;

void member_assign(struct member *member, const struct device *device) {
    member->device = record_copy(&device_type, device);
    channel_beat(member->inbox->channel, GPUS_DRIVER_TIMEOUT_S);
    if (device->kind == DEVICE_GPU && device->state == DEVICE_WORKING)
        member->telemetry = telemetry_open(device->device);
    channel_beat(member->inbox->channel, 0);
}

static void end_probe(struct member *member, double grace_s) {
    channel_beat(member->inbox->channel, grace_s + PROCESS_KILL_TIMEOUT_S);
    process_end(&member->process, grace_s);
    channel_beat(member->inbox->channel, 0);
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
    bool is_point = call->op >= CALL_RUN;
    double limit_s = is_point ? member->task->point_timeout_s : member->task->load_timeout_s;
    struct text line = {0};
    struct reply *reply = NULL;
    for (double end = clock_now() + (call->op == CALL_RUN ? call->timeout_s : limit_s); !reply;) {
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

static struct reply *ask_probe(void *self, const struct call *call) {
    struct member *member = self;
    if (!member->process.reaper)
        return reply_failure(REPLY_CRASHED, "probe is gone");
    char *line = launch_request(member->task, member->device, call);
    process_request(&member->process, line);
    free(line);
    return await_reply(member, call);
}

static void end_failed_probe(struct member *member, const struct reply *failure) {
    bool stuck = failure->error == REPLY_TIMEOUT || failure->error == REPLY_CANCELLED;
    end_probe(member, stuck ? 0 : EXIT_GRACE_S);
}

static struct reply *forward_call(struct member *member, const struct call *call) {
    double started = clock_now();
    struct reply *reply = ask_probe(member, call);
    if (reply->error && reply->error != REPLY_UNSUPPORTED)
        end_failed_probe(member, reply);
    if (call->op == CALL_LOAD) {
        member->loaded = !reply->error;
        member->load_s = clock_now() - started;
        check_free(member->check);
        member->check = check_new(ask_probe, member, reply);
    }
    return reply;
}

/* A failure in the check's own calls leaves the point's samples valid, and the point unchecked. */
static struct reply *check_outputs(struct member *member, const struct call *call) {
    struct reply *reply =
        member->check ? check_batch(member->check, call->batch) : record_new(&reply_type);
    bool failed = reply->error && reply->error != REPLY_UNSUPPORTED;
    if (failed)
        end_failed_probe(member, reply);
    if (reply->error && reply->error != REPLY_CANCELLED) {
        record_set_textf(&reply->unchecked, "%s%s", failed ? "the check's own calls failed: " : "",
                         reply->message);
        reply->error = REPLY_OK;
    }
    reply->loaded = member->loaded;
    return reply;
}

static struct reply *start_probe(struct member *member, const struct task *task) {
    end_probe(member, EXIT_GRACE_S);
    record_free(&task_type, member->task);
    member->task = record_copy(&task_type, task);
    free(member->log);
    member->log = text_format("%s.%" PRId64 ".log", task->log, member->device->rank);
    struct error error = {0};
    if (launch_probe(task, member->device, &member->visible_gpus, member->log, &member->process,
                     &error))
        return record_new(&reply_type);
    return reply_failure(error.status == STATUS_CANNOT_WRITE ? REPLY_UNWRITABLE : REPLY_FAILED,
                         "%s", error.message);
}

static struct reply *perform(struct member *member, const struct call *call) {
    if (call->op >= CALL_GANG_ID)
        return forward_call(member, call);
    if (call->op == CALL_CHECK)
        return check_outputs(member, call);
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
    check_free(member->check);
    telemetry_close(member->telemetry);
    strings_free(&member->visible_gpus);
    record_free(&task_type, member->task);
    record_free(&device_type, member->device);
    free(member->log);
}
