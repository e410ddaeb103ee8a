#include "worker/measure.h"

#include <math.h>

#include "common/util/clock.h"
#include "worker/reply.h"
#include "worker/stop/stop.h"
#include "worker/telemetry/telemetry.h"

/* A block is short enough for a cancelled point to end soon, and its reply fits the limit. */
static const double BLOCK_S = 0.5, BLOCK_MAX_SAMPLES = 100000;

/* A climb asks for a sample or two; refining and verifying a tail ask for this many or more. */
static const double LONG_RUN_SAMPLES = 30;

void measure_take_notes(const cJSON *reply, struct point *point) {
    const cJSON *added = json_get(reply, "notes"), *note;
    if (!added || !added->child)
        return;
    cJSON *notes = *point->notes ? cJSON_Parse(point->notes) : cJSON_CreateObject();
    cJSON_ArrayForEach (note, added)
        json_set(notes, note->string, cJSON_Duplicate(note, true));
    record_set_json(&point->notes, notes);
}

static void add_known(double *sum, double value) {
    if (value >= 0)
        *sum = isnan(*sum) ? value : *sum + value;
}

static const cJSON *prepare(struct gang *gang, struct point *point) {
    double started = clock_now();
    const cJSON *failure = gang_prepare(gang, point->batch);
    point->prepare_ms = 1000 * (clock_now() - started);
    if (failure)
        return failure;
    for (size_t i = 0; i < gang_size(gang); i++) {
        const cJSON *reply = gang_reply(gang, i);
        point->compile_ms = fmax(point->compile_ms, json_number(reply, "compile_ms", NAN));
        add_known(&point->flops, json_number(reply, "flops", NAN));
        /* Linked members all report the one message that they share. */
        if (i == 0 || !gang->task->linked)
            add_known(&point->bytes, json_number(reply, "bytes", NAN));
    }
    measure_take_notes(gang_reply(gang, 0), point);
    return NULL;
}

/* Appends a block of times, each that of the slowest member; nothing if a member has none. */
static void add_slowest(const struct gang *gang, const char *key, struct series *series) {
    size_t first = series->count;
    for (size_t i = 0; i < gang_size(gang); i++) {
        const cJSON *times = json_get(gang_reply(gang, i), key), *time;
        size_t index = first;
        if (!times) {
            series->count = first;
            return;
        }
        cJSON_ArrayForEach (time, times) {
            if (index == series->count)
                vec_push(series, 0);
            series->at[index] = fmax(series->at[index], time->valuedouble);
            index++;
        }
    }
}

static const cJSON *run_block(struct gang *gang, size_t count, double seconds,
                              struct point *point) {
    const cJSON *failure = gang_size(gang) > 1 ? gang_call(gang, gang_new_call(CALL_READY)) : NULL;
    if (failure)
        return failure;
    cJSON *call = gang_new_question("run", seconds);
    cJSON_AddNumberToObject(json_get(call, "request"), "count", (double)count);
    if ((failure = gang_call(gang, call)))
        return failure;
    add_slowest(gang, "latencies_ms", &point->samples);
    add_slowest(gang, "device_ms", &point->device_samples);
    if (point->device_samples.count != point->samples.count)
        point->device_samples.count = 0;
    for (size_t i = 0; i < gang_size(gang); i++) {
        int64_t bytes = json_integer(gang_reply(gang, i), "memory_bytes", 0);
        point->memory_bytes = bytes > point->memory_bytes ? bytes : point->memory_bytes;
    }
    measure_take_notes(gang_reply(gang, 0), point);
    return NULL;
}

/* The samples that fit a block, judged by the last one. */
static size_t next_block_size(const struct point *point, size_t count, double took_s) {
    double reported_s = 0;
    for (size_t i = point->samples.count - count; i < point->samples.count; i++)
        reported_s += point->samples.at[i] / 1000;
    double fit = (double)count * BLOCK_S / fmax(took_s, reported_s);
    return (size_t)fmax(1, fmin(fit, BLOCK_MAX_SAMPLES));
}

static const cJSON *sample(struct gang *gang, const struct strategy_choice *strategy,
                           const struct goal *goal, struct point *point) {
    /* A run that the search wants long is not a hang, so there each block has the whole time. */
    bool long_by_design = goal->min_samples >= LONG_RUN_SAMPLES || goal->min_seconds > 0;
    double started = clock_now();
    size_t block = 1, wanted = stop_decide(strategy, goal, point);
    while (wanted && gang->self->inbox->cancelled_at == 0) {
        size_t count = wanted < block ? wanted : block;
        double now = clock_now(), spent_s = long_by_design ? 0 : now - started;
        const cJSON *failure = run_block(gang, count, gang->task->point_timeout_s - spent_s, point);
        if (failure)
            return failure;
        block = next_block_size(point, count, clock_now() - now);
        wanted = wanted > count ? wanted - count : stop_decide(strategy, goal, point);
    }
    return NULL;
}

static const cJSON *read_sensors(struct gang *gang, struct point *point) {
    const cJSON *failure = gang_call(gang, gang_new_call(CALL_READINGS));
    for (size_t i = 0; !failure && i < gang_size(gang); i++) {
        struct error ignored = {0};
        struct point *readings =
            record_from_json(&point_type, json_get(gang_reply(gang, i), "point"), &ignored);
        if (readings)
            telemetry_merge(point, readings);
        record_free(&point_type, readings);
    }
    point->joules_per_item = point->power_w / point->throughput;
    return failure;
}

static void read_output(const cJSON *values, struct series *series) {
    const cJSON *value;
    cJSON_ArrayForEach (value, values)
        vec_push(series, cJSON_GetNumberValue(value));
}

static const cJSON *fetch_outputs(struct gang *gang, struct point *point) {
    const cJSON *failure =
        gang->task->check_outputs
            ? gang_call(gang, gang_new_question("output", gang->task->point_timeout_s))
            : NULL;
    if (gang->task->check_outputs && !failure) {
        size_t last = gang_size(gang) - 1;
        read_output(json_get(gang_reply(gang, 0), "first"), &point->output_first);
        /* A member with one item holds the first of the two that are compared. */
        if (gang_share(gang, point->batch, last) > 1)
            read_output(json_get(gang_reply(gang, last), "last"), &point->output_last);
    }
    if (!point->output_first.count)
        point->flags |= FLAG_UNCHECKED;
    return failure && reply_is_error(failure, "unsupported") ? NULL : failure;
}

const cJSON *measure_point(struct gang *gang, const struct strategy_choice *strategy,
                           const struct goal *goal, struct point *point) {
    bool on_gpu = gang->self->device->kind == DEVICE_GPU;
    if (goal->min_seconds > 0)
        point->flags |= FLAG_SUSTAINED;
    const cJSON *failure = prepare(gang, point);
    if (!failure && on_gpu)
        failure = gang_call(gang, gang_new_call(CALL_WATCH));
    if (!failure)
        failure = sample(gang, strategy, goal, point);
    if (!failure && on_gpu)
        failure = read_sensors(gang, point);
    if (!failure && point->samples_kept)
        failure = fetch_outputs(gang, point);
    return failure;
}
