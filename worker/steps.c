#include "worker/steps.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "common/util/clock.h"
#include "worker/launch.h"
#include "worker/measure.h"
#include "worker/reply.h"
#include "worker/stop/stop.h"

struct work {
    struct gang *gang;
    struct strategy_choice strategy;
    struct task_result *result;
};

static struct strategy_choice read_strategy(const struct task *task) {
    const struct strategy_schema *schema = strategy_find(stop_schema_at, task->measure);
    struct strategy_choice choice = {.schema = schema ? schema : stop_schema_at(0)};
    memcpy(choice.values, task->measure_values.at, sizeof choice.values);
    return choice;
}

static struct point *new_point(const struct gang *gang, int64_t batch) {
    const struct device *device = gang->self->device;
    struct point *point = record_new(&point_type);
    point->batch = batch;
    point->new_tokens = gang->task->new_tokens;
    point->started = clock_wall();
    point->threads = device->threads;
    point->memory_limit_bytes = launch_memory_limit(gang->task, device);
    point_set_device(point, device);
    return point;
}

/* A failure's message names the log, so the log must exist and mention the failure. */
static void add_to_log(const char *path, const char *message) {
    FILE *log = log_tail_open(path);
    if (log) {
        fprintf(log, "batchsweep: %s\n", message);
        fclose(log);
    }
}

static void record_failure(const struct task *task, const struct reply *failure,
                           struct point *point) {
    point->status = failure->error == REPLY_OOM       ? POINT_OOM
                    : failure->error == REPLY_CRASHED ? POINT_CRASHED
                    : failure->error == REPLY_TIMEOUT ? POINT_TIMEOUT
                                                      : POINT_FAILED;
    if (failure->error == REPLY_UNSUPPORTED)
        point->flags |= FLAG_UNSUPPORTED;
    point->flags &= ~(FLAG_UNSETTLED | FLAG_UNCHECKED);
    point->samples_taken = (int64_t)point->samples.count;
    point->throughput = point->interval_low = point->interval_high = NAN;
    point_set_device(point, failure->device); /* the member that failed */
    record_set_text(&point->log, failure->log);
    record_set_textf(&point->message, "%s: %s / batch %" PRId64 ": %s%s; log: %s",
                     place_of(point->host, point->device).text, task->label, point->batch,
                     point->flags & FLAG_AT_LOAD ? "cannot load: " : "", failure->message,
                     point->log);
    add_to_log(point->log, point->message);
}

static bool model_takes_batch(const struct gang *gang, int64_t batch) {
    int64_t fixed = gang->loaded->fixed_batch;
    return !fixed || (gang_share(gang, batch, 0) == fixed &&
                      gang_share(gang, batch, gang_size(gang) - 1) == fixed);
}

/* One try at a step. NULL if it gave no point. */
static struct point *attempt(struct work *work, int64_t batch, const struct goal *goal) {
    struct gang *gang = work->gang;
    struct point *point = new_point(gang, batch);
    double started = clock_now();
    const struct reply *failure = NULL;
    if (!work->result->still_loaded) {
        failure = gang_load(gang);
        point->load_ms = 1000 * (clock_now() - started);
        point->flags |= failure ? FLAG_AT_LOAD : 0;
    }
    if (!gang->used)
        point->flags |= FLAG_FRESH;
    if (!failure && !gang->task->load_only) {
        reply_add_notes(&point->notes, gang->loaded, NOTES_REPLACE);
        if (model_takes_batch(gang, batch))
            failure = measure_point(gang, &work->strategy, goal, point);
    }
    point->elapsed_s = clock_now() - started;

    bool is_point =
        failure ? failure->error != REPLY_CANCELLED : point->samples_kept || gang->task->load_only;
    if (failure && failure->error == REPLY_UNWRITABLE) {
        work->result->unwritable = record_copy(&reply_type, failure);
        is_point = false;
    }
    if (failure && is_point) {
        record_failure(gang->task, failure, point);
        work->result->fixed_batch = failure->fixed_batch;
    }
    if (failure)
        gang_end(gang);
    work->result->still_loaded = !failure && !gang->lost_probe;
    if (is_point)
        return point;
    record_free(&point_type, point);
    return NULL;
}

/* False if the task can go no further. */
static bool run_step(struct work *work, int64_t batch, const struct goal *goal) {
    struct point *point = attempt(work, batch, goal);
    if (point && point->status == POINT_OOM && !(point->flags & FLAG_FRESH)) {
        /* Earlier batches may have fragmented the memory, so try again in a new probe. */
        record_free(&point_type, point);
        point = attempt(work, batch, goal);
    }
    if (point && point_usable(point) && point->flags & (FLAG_THROTTLED | FLAG_DISTURBED)) {
        point->flags |= FLAG_SUPERSEDED;
        vec_push(&work->result->points, point);
        point = attempt(work, batch, goal);
    }
    if (point)
        vec_push(&work->result->points, point);
    while (!point && work->result->points.count)
        record_free(&point_type, work->result->points.at[--work->result->points.count]);
    return point && point_usable(point);
}

struct task_result *steps_run(struct gang *gang) {
    const struct task *task = gang->task;
    struct work work = {gang, read_strategy(task), record_new(&task_result_type)};
    work.result->still_loaded = !task->fresh && gang->loaded && gang_is_loaded(gang);
    for (size_t i = 0; i < task->batches.count; i++) {
        struct goal goal;
        memcpy(&goal, task->goals.at + i * GOAL_DOUBLES, sizeof goal);
        if (!run_step(&work, (int64_t)task->batches.at[i], &goal))
            break;
    }
    work.result->load = gang->loaded ? record_copy(&reply_type, gang->loaded) : NULL;
    work.result->warnings = gang->warnings;
    gang->warnings = (struct strings){0};
    return work.result;
}
