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
    cJSON *result;
    struct points points;
    bool loaded;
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
    point->started = clock_wall();
    point->rank = device->rank;
    point->threads = device->threads;
    point->memory_limit_bytes = launch_memory_limit(gang->task, device);
    record_set_text(&point->host, device->host);
    record_set_text(&point->device, device->device);
    return point;
}

/* The log that a message points to should exist, and tell the same story. */
static void add_to_log(const char *path, const char *message) {
    FILE *log = fopen(path, "ae");
    if (log) {
        fprintf(log, "batchsweep: %s\n", message);
        fclose(log);
    }
}

/* The point then names the member that failed. */
static void record_failure(const struct task *task, const cJSON *failure, struct point *point) {
    point->status = reply_is_error(failure, "oom")       ? POINT_OOM
                    : reply_is_error(failure, "crashed") ? POINT_CRASHED
                    : reply_is_error(failure, "timeout") ? POINT_TIMEOUT
                                                         : POINT_FAILED;
    if (reply_is_error(failure, "unsupported"))
        point->flags |= FLAG_UNSUPPORTED;
    point->flags &= ~(FLAG_UNSETTLED | FLAG_UNCHECKED);
    point->samples_taken = (int64_t)point->samples.count;
    point->throughput = point->interval_low = point->interval_high = NAN;
    point->rank = json_integer(failure, "rank", point->rank);
    record_set_text(&point->host, json_text(failure, "host", point->host));
    record_set_text(&point->device, json_text(failure, "device", point->device));
    record_set_text(&point->log, json_text(failure, "log", ""));
    record_set_textf(&point->message, "%s: %s / batch %" PRId64 ": %s%s; log: %s",
                     place_of(point->host, point->device).text, task->label, point->batch,
                     point->flags & FLAG_AT_LOAD ? "cannot load: " : "",
                     json_text(failure, "message", ""), point->log);
    add_to_log(point->log, point->message);
}

static const cJSON *load(struct work *work, struct point *point) {
    double started = clock_now();
    const cJSON *failure = gang_load(work->gang);
    point->load_ms = 1000 * (clock_now() - started);
    work->loaded = !failure;
    if (failure)
        point->flags |= FLAG_AT_LOAD;
    return failure;
}

static bool suits_the_model(const struct gang *gang, int64_t batch) {
    int64_t fixed = json_integer(gang->loaded, "fixed_batch", 0);
    return !fixed || (gang_share(gang, batch, 0) == fixed &&
                      gang_share(gang, batch, gang_size(gang) - 1) == fixed);
}

/* One try at a step. NULL if it gave no point. */
static struct point *attempt(struct work *work, int64_t batch, const struct goal *goal) {
    struct gang *gang = work->gang;
    struct point *point = new_point(gang, batch);
    double started = clock_now();
    const cJSON *failure = work->loaded ? NULL : load(work, point);
    if (!gang->used)
        point->flags |= FLAG_FRESH;
    if (!failure && !gang->task->load_only) {
        measure_take_notes(gang->loaded, point);
        if (suits_the_model(gang, batch))
            failure = measure_point(gang, &work->strategy, goal, point);
    }
    point->elapsed_s = clock_now() - started;

    bool is_point = failure ? !reply_is_error(failure, "cancelled")
                            : point->samples_kept || gang->task->load_only;
    if (failure && reply_is_error(failure, "unwritable")) {
        cJSON_AddStringToObject(work->result, "unwritable", json_text(failure, "message", ""));
        is_point = false;
    }
    if (failure && is_point)
        record_failure(gang->task, failure, point);
    if (failure) {
        gang_end(gang);
        work->loaded = false;
    }
    if (is_point)
        return point;
    record_free(&point_type, point);
    return NULL;
}

/* False if the task can go no further. */
static bool take_step(struct work *work, int64_t batch, const struct goal *goal) {
    struct point *point = attempt(work, batch, goal);
    if (point && point->status == POINT_OOM && !(point->flags & FLAG_FRESH)) {
        /* Allocators remember, so only a fresh probe's word counts. */
        record_free(&point_type, point);
        point = attempt(work, batch, goal);
    }
    if (point && point_usable(point) && point->flags & (FLAG_THROTTLED | FLAG_DISTURBED)) {
        point->flags |= FLAG_SUPERSEDED;
        vec_push(&work->points, point);
        point = attempt(work, batch, goal);
    }
    if (point)
        vec_push(&work->points, point);
    while (!point && work->points.count)
        record_free(&point_type, work->points.at[--work->points.count]);
    return point && point_usable(point);
}

cJSON *steps_take(struct gang *gang) {
    const struct task *task = gang->task;
    struct work work = {gang, read_strategy(task), message_new(MESSAGE_RESULT), {0}, false};
    work.loaded = !task->fresh && gang_is_loaded(gang);
    for (size_t i = 0; i < task->batches.count; i++) {
        struct goal goal;
        memcpy(&goal, task->goals.at + i * GOAL_DOUBLES, sizeof goal);
        if (!take_step(&work, (int64_t)task->batches.at[i], &goal))
            break;
    }

    cJSON_AddNumberToObject(work.result, "number", (double)task->number);
    cJSON_AddBoolToObject(work.result, "holds", work.loaded);
    if (gang->loaded)
        json_set(work.result, "load", cJSON_Duplicate(gang->loaded, true));
    json_set(work.result, "warnings", json_from_strings(&gang->warnings));
    strings_free(&gang->warnings);
    cJSON *points = cJSON_AddArrayToObject(work.result, "points");
    for (size_t i = 0; i < work.points.count; i++) {
        cJSON_AddItemToArray(points, record_to_json(&point_type, work.points.at[i]));
        record_free(&point_type, work.points.at[i]);
    }
    free(work.points.at);
    return work.result;
}
