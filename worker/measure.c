#include "worker/measure.h"

#include <math.h>
#include <stddef.h>

#include "common/records/recommend.h"
#include "common/util/clock.h"
#include "worker/reply.h"
#include "worker/stop/stop.h"
#include "worker/telemetry/telemetry.h"

/* Samples are taken in blocks, short enough that a cancelled point ends soon and a reply stays
 * within its size limit. */
static const double BLOCK_S = 0.5, BLOCK_MAX_SAMPLES = 100000;

/* A search asks for this many samples only to refine a point or to check its p99. */
static const double LONG_RUN_SAMPLES = 30;

/* A verification is taken in parts, so that a stop loses only one. A part lasts this long, and this
 * many times its preparation and warm-up, but for at most this share of the time that is left. */
static const double PART_S = 2, PART_OVER_START = 5, PART_OF_TIME_LEFT = 0.5;

static void add_known(double *sum, double value) {
    if (value >= 0)
        *sum = isnan(*sum) ? value : *sum + value;
}

static const struct reply *prepare(struct gang *gang, struct point *point) {
    double started = clock_now();
    const struct reply *failure =
        gang_call(gang, (struct call){.op = CALL_PREPARE, .batch = point->batch});
    point->prepare_ms = 1000 * (clock_now() - started);
    if (failure)
        return failure;
    for (size_t i = 0; i < gang_size(gang); i++) {
        const struct reply *reply = gang_reply(gang, i);
        point->compile_ms = fmax(point->compile_ms, reply->compile_ms);
        add_known(&point->flops, reply->flops);
        /* Linked members all report the one message that they share. */
        if (i == 0 || !gang->task->linked)
            add_known(&point->bytes, reply->bytes);
    }
    reply_add_notes(&point->notes, gang_reply(gang, 0), NOTES_REPLACE);
    return NULL;
}

/* Appends a block of times, each the slowest member's; nothing if some member reported none.
 * `offset` is that of the times in struct reply. */
static void add_slowest(const struct gang *gang, size_t count, size_t offset,
                        struct series *series) {
    for (size_t sample = 0; sample < count; sample++) {
        double slowest = 0;
        for (size_t i = 0; i < gang_size(gang); i++) {
            const struct series *times = (const void *)((const char *)gang_reply(gang, i) + offset);
            if (times->count != count)
                return;
            slowest = fmax(slowest, times->at[sample]);
        }
        vec_push(series, slowest);
    }
}

static const struct reply *run_block(struct gang *gang, size_t count, double timeout_s,
                                     struct point *point) {
    const struct reply *failure =
        gang_size(gang) > 1 ? gang_call(gang, (struct call){.op = CALL_READY}) : NULL;
    struct call run = {.op = CALL_RUN,
                       .count = (int64_t)count,
                       .timeout_s = timeout_s,
                       .generates = point->new_tokens > 0};
    if (failure || (failure = gang_call(gang, run)))
        return failure;
    add_slowest(gang, count, offsetof(struct reply, latencies_ms), &point->samples);
    add_slowest(gang, count, offsetof(struct reply, first_token_ms), &point->first_token_samples);
    add_slowest(gang, count, offsetof(struct reply, device_ms), &point->device_samples);
    if (point->device_samples.count != point->samples.count)
        point->device_samples.count = 0;
    for (size_t i = 0; i < gang_size(gang); i++) {
        int64_t bytes = gang_reply(gang, i)->memory_bytes;
        point->memory_bytes = bytes > point->memory_bytes ? bytes : point->memory_bytes;
    }
    reply_add_notes(&point->notes, gang_reply(gang, 0), NOTES_REPLACE);
    return NULL;
}

/* How many samples fit in a block, judging by the last block. */
static size_t next_block_size(const struct point *point, size_t count, double took_s) {
    double reported_s = 0;
    for (size_t i = point->samples.count - count; i < point->samples.count; i++)
        reported_s += point->samples.at[i] / 1000;
    double fit = (double)count * BLOCK_S / fmax(took_s, reported_s);
    return (size_t)fmax(1, fmin(fit, BLOCK_MAX_SAMPLES));
}

/* Ends a verification's point if it has lasted long enough, and would end but for its budget. */
static bool pause_verification(const struct gang *gang, const struct strategy_choice *strategy,
                               struct goal goal, double sampling_s, struct point *point) {
    double call_s = sampling_s / (double)point->samples.count;
    double start_s = point->prepare_ms / 1000 + (goal.warmup + 1) * call_s;
    double left_s = gang->task->time_left_s - (clock_wall() - point->started - sampling_s);
    double part_s = fmin(fmax(PART_S, PART_OVER_START * start_s), PART_OF_TIME_LEFT * left_s);
    if (!(goal.budget_ms > 0) || sampling_s < part_s)
        return false;
    goal.budget_ms = 0;
    if (stop_decide(strategy, &goal, point))
        return false;
    record_set_text(&point->stop_reason, RECOMMEND_PAUSED);
    return true;
}

static const struct reply *sample(struct gang *gang, const struct strategy_choice *strategy,
                                  const struct goal *goal, struct point *point) {
    /* Where the search asks for a long run, the time-out applies to each block and not to all. */
    bool long_by_design = goal->min_samples >= LONG_RUN_SAMPLES || goal->min_seconds > 0;
    double started = clock_now();
    size_t block = 1, wanted = stop_decide(strategy, goal, point);
    while (wanted && gang->self->inbox->cancelled_at == 0) {
        size_t count = wanted < block ? wanted : block;
        double now = clock_now(), spent_s = long_by_design ? 0 : now - started;
        const struct reply *failure =
            run_block(gang, count, gang->task->point_timeout_s - spent_s, point);
        if (failure)
            return failure;
        block = next_block_size(point, count, clock_now() - now);
        wanted = wanted > count ? wanted - count : stop_decide(strategy, goal, point);
        if (wanted && pause_verification(gang, strategy, *goal, clock_now() - started, point))
            break;
    }
    return NULL;
}

static const struct reply *read_sensors(struct gang *gang, struct point *point) {
    const struct reply *failure = gang_call(gang, (struct call){.op = CALL_READ_SENSORS});
    int64_t reported = point->memory_bytes;
    for (size_t i = 0; !failure && i < gang_size(gang); i++)
        telemetry_merge(point, gang_reply(gang, i)->readings);
    if (!failure && reported && gang->loaded->memory_is_total)
        point->memory_bytes = reported;
    point->joules_per_item = point->power_w / point->throughput;
    return failure;
}

static const struct reply *fetch_ends(struct gang *gang, struct point *point) {
    const struct reply *failure = gang_call(gang, (struct call){.op = CALL_OUTPUT});
    if (failure)
        return failure->error == REPLY_UNSUPPORTED ? NULL : failure;
    size_t last = gang_size(gang) - 1;
    series_append(&point->output_first, &gang_reply(gang, 0)->first);
    /* A share of one item holds only the first of the two inputs that are compared. */
    if (gang_share(gang, point->batch, last) > 1)
        series_append(&point->output_last, &gang_reply(gang, last)->last);
    return NULL;
}

/* Each member checks its own share. The point keeps the rows of one, if possible one that differs.
 */
static const struct reply *fetch_rows(struct gang *gang, struct point *point) {
    const struct reply *failure =
        gang_call(gang, (struct call){.op = CALL_CHECK, .batch = point->batch});
    if (failure)
        return failure;
    const struct reply *kept = gang_reply(gang, 0);
    for (size_t i = 0; i < gang_size(gang); i++) {
        const struct reply *reply = gang_reply(gang, i);
        gang->lost_probe |= !reply->loaded;
        if (!kept->differs && (reply->differs || *reply->unchecked))
            kept = reply;
    }
    series_append(&point->output_rows, &kept->rows);
    if (!kept->rows.count)
        record_set_text(&point->message,
                        *kept->unchecked ? kept->unchecked : "the model has no numeric output");
    return NULL;
}

static const struct reply *fetch_outputs(struct gang *gang, struct point *point) {
    /* Linked members must make the same calls, but the check's calls depend on what each finds. */
    bool by_rows = gang->loaded->check_items > 0 && !gang->task->linked;
    const struct reply *failure = NULL;
    if (gang->task->check_outputs && !(failure = fetch_ends(gang, point)) && by_rows)
        failure = fetch_rows(gang, point);
    if (!(by_rows ? point->output_rows : point->output_first).count)
        point->flags |= FLAG_UNCHECKED;
    return failure;
}

const struct reply *measure_point(struct gang *gang, const struct strategy_choice *strategy,
                                  const struct goal *goal, struct point *point) {
    bool on_gpu = gang->self->device->kind == DEVICE_GPU;
    if (goal->min_seconds > 0)
        point->flags |= FLAG_SUSTAINED;
    const struct reply *failure = prepare(gang, point);
    if (!failure && on_gpu)
        failure = gang_call(gang, (struct call){.op = CALL_START_SENSORS});
    if (!failure)
        failure = sample(gang, strategy, goal, point);
    if (!failure && on_gpu)
        failure = read_sensors(gang, point);
    if (!failure && point->samples_kept)
        failure = fetch_outputs(gang, point);
    return failure;
}
