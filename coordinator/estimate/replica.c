#include "coordinator/estimate/replica.h"

#include <math.h>

#include "common/records/samples.h"
#include "common/records/stats.h"
#include "worker/stop/stop.h"

/* A shared host keeps its speed for about this long. */
static const double DRIFT_MEMORY_S = 2;

static double seconds_of(double ms) {
    return fmax(ms, 0) / 1000; /* 0 for NAN */
}

static void add_to_trace(struct replica *replica, const struct point *visit) {
    for (size_t i = (size_t)visit->kept_first; i < visit->samples.count; i++)
        vec_push(&replica->trace, visit->samples.at[i]);
}

struct replica replica_make(const struct points *pilot, double timeout_s, double drift) {
    struct replica replica = {.timeout_s = timeout_s, .drift = drift, .seed = {1, 2, 3}};
    const struct point *watched = NULL;
    for (size_t i = 0; i < pilot->count; i++) {
        struct point *point = pilot->at[i];
        if (point->flags & FLAG_SUPERSEDED)
            continue;
        if (!replica.first_load_s)
            replica.first_load_s = replica.load_s = seconds_of(point->load_ms);
        if (point->stage == STAGE_SCAN && point_ran(point)) {
            vec_push(&replica.sizes, point);
            replica.failure = NULL;
        } else if (point->stage == STAGE_SCAN) {
            replica.failure = point;
        } else if (point_ran(point)) {
            *(point->flags & FLAG_FRESH ? &replica.rebuild_s : &replica.revisit_s) =
                seconds_of(point->compile_ms);
            replica.load_s = point->load_ms > 0 ? seconds_of(point->load_ms) : replica.load_s;
            add_to_trace(&replica, watched = point);
        }
    }
    for (size_t i = 0; i < replica.sizes.count; i++)
        if (watched ? replica.sizes.at[i]->batch == watched->batch : i + 1 == replica.sizes.count)
            add_to_trace(&replica, replica.sizes.at[i]);
    if (replica.trace.count)
        replica.trace_step_ms = stats_mean(replica.trace.at, replica.trace.count);
    return replica;
}

void replica_free(struct replica *replica) {
    free(replica->sizes.at);
    free(replica->trace.at);
    free(replica->built.at);
}

void replica_reset(struct replica *replica) {
    replica->built.count = replica->first_loaded = 0;
    replica->has_probe = false;
    replica->now_s = 0;
}

static double latency_ms_of(const struct point *point) {
    return point->mean_ms;
}

static double ttft_ms_of(const struct point *point) {
    return point->ttft_ms;
}

static double memory_of(const struct point *point) {
    return (double)point->memory_bytes;
}

static double compile_s_of(const struct point *point) {
    return seconds_of(point->compile_ms);
}

/* Making the inputs, the output check, and the calls of the warm-up beyond a usual call. */
static double overhead_s_of(const struct point *point) {
    double calls_ms = (double)point->samples_taken * point->mean_ms;
    return fmax(point->elapsed_s - seconds_of(point->load_ms) - compile_s_of(point) -
                    seconds_of(calls_ms),
                0);
}

/* The index of the first size that is not smaller; else the last. */
static size_t size_from(const struct replica *replica, int64_t batch) {
    size_t i = 0;
    while (i + 1 < replica->sizes.count && replica->sizes.at[i]->batch < batch)
        i++;
    return i;
}

/* Past the last size it neither falls, nor grows faster than the batch. */
static double along(const struct replica *replica, double (*value)(const struct point *),
                    int64_t batch) {
    size_t i = size_from(replica, batch);
    const struct point *to = replica->sizes.at[i], *from = replica->sizes.at[i ? i - 1 : 0];
    double slope = i ? (value(to) - value(from)) / (double)(to->batch - from->batch) : 0;
    if (batch > to->batch)
        slope =
            i ? fmin(fmax(slope, 0), value(to) / (double)to->batch) : value(to) / (double)to->batch;
    return value(to) + slope * (double)(batch - to->batch);
}

/* Its steps are uniform, with a variance of 1; their sum is normal enough. */
static void wander(struct replica *replica, double seconds) {
    double stays = exp(-seconds / DRIFT_MEMORY_S), step = sqrt(12) * (erand48(replica->seed) - 0.5);
    replica->wandered = stays * replica->wandered + sqrt(1 - stays * stays) * step;
}

/* A long call averages the stretch of the trace that it lasts. A short one scatters more than the
 * trace does, as its own size's samples show. */
static double draw_noise(struct replica *replica, const struct point *near, double ms) {
    size_t first = (size_t)near->kept_first, own = near->samples.count - first;
    if (2 * near->mean_ms < replica->trace_step_ms && own)
        return near->samples.at[first + replica->place++ % own] / near->mean_ms;
    size_t steps = (size_t)fmin(fmax(ms / replica->trace_step_ms, 1), (double)replica->trace.count);
    double sum = 0;
    for (size_t i = 0; i < steps; i++)
        sum += replica->trace.at[replica->place++ % replica->trace.count];
    return sum / (double)steps / replica->trace_step_ms;
}

static double draw_sample(struct replica *replica, int64_t batch, double ms) {
    wander(replica, ms / 1000);
    return ms * exp(replica->drift * replica->wandered) *
           draw_noise(replica, replica->sizes.at[size_from(replica, batch)], ms);
}

static void load(struct replica *replica, struct point *point) {
    point->load_ms = 1000 * (replica->now_s > 0 ? replica->load_s : replica->first_load_s);
    point->flags |= FLAG_FRESH;
    replica->first_loaded = replica->built.count;
    replica->place = (size_t)nrand48(replica->seed);
    replica->has_probe = true;
    wander(replica, INFINITY);
}

/* Only the first build pays for starting the compiler, so any other costs what the last one did. */
static double build_s(struct replica *replica, int64_t batch) {
    size_t latest = replica->built.count;
    for (size_t i = 0; i < replica->built.count; i++)
        latest = replica->built.at[i] == batch ? i : latest;
    double seconds = latest < replica->first_loaded ? replica->rebuild_s
                     : latest < replica->built.count
                         ? replica->revisit_s
                         : compile_s_of(replica->sizes.at[latest ? replica->sizes.count - 1 : 0]);
    vec_push(&replica->built, batch);
    return seconds;
}

static enum point_status fate_of(const struct replica *replica, const struct point *point) {
    int64_t limit = replica->sizes.at[0]->memory_limit_bytes;
    if (replica->failure && point->batch >= replica->failure->batch)
        return (enum point_status)replica->failure->status;
    return limit && point->memory_bytes > limit ? POINT_OOM : POINT_OK;
}

struct point *replica_measure(struct replica *replica, const struct strategy_choice *measure,
                              struct task_step step, bool fresh) {
    struct point *point = record_new(&point_type);
    point->batch = step.batch;
    point->new_tokens = replica->sizes.at[0]->new_tokens;
    point->started = replica->now_s;
    if (fresh || !replica->has_probe)
        load(replica, point);
    point->memory_bytes = (int64_t)fmin(along(replica, memory_of, step.batch), 0x1p62);
    point->status = fate_of(replica, point);
    point->elapsed_s = seconds_of(point->load_ms);
    if (point->status == POINT_OK) {
        point->compile_ms = 1000 * build_s(replica, step.batch);
        double ms = along(replica, latency_ms_of, step.batch), sampling_s = 0;
        bool is_long = step.goal.budget_ms > 0 || step.goal.min_seconds > 0;
        for (size_t more;
             point->status == POINT_OK && (more = stop_decide(measure, &step.goal, point));) {
            for (; more && point->status == POINT_OK; more--) {
                double drawn_ms = draw_sample(replica, step.batch, ms);
                vec_push(&point->samples, drawn_ms);
                if (point->new_tokens)
                    vec_push(&point->first_token_samples,
                             drawn_ms * fmin(along(replica, ttft_ms_of, step.batch) / ms, 1));
                sampling_s += drawn_ms / 1000;
                point->status =
                    !is_long && sampling_s > replica->timeout_s ? POINT_TIMEOUT : POINT_OK;
            }
            if (point->status != POINT_OK)
                sampling_s = replica->timeout_s;
        }
        point->elapsed_s +=
            compile_s_of(point) + along(replica, overhead_s_of, step.batch) + sampling_s;
    } else if (replica->failure) {
        point->elapsed_s += replica->failure->elapsed_s - seconds_of(replica->failure->load_ms);
    }
    if (!point_ran(point)) { /* a failure is tried again, in a new probe */
        point->elapsed_s = 2 * point->elapsed_s + replica->load_s;
        replica->has_probe = false;
    }
    replica->now_s += point->elapsed_s;
    return point;
}
