/* A *reading* is one point of one device. Readings with the same *workload* (model, variant,
 * backend, batch size and thread count) on one class are compared, and a reading's *excess* is the
 * log of its latency over their median. Workloads are grouped into *tests*: one for each canary
 * model, because a card may be slow at only one thing, and one for all of a class's other points.
 * A device's *score* in a test is its median excess, and health_peers.h says which scores are too
 * high. A device gets the worst verdict of its tests. */
#include "coordinator/health/health.h"

#include <math.h>

#include "common/records/strategy.h"
#include "common/util/sort.h"
#include "common/util/text.h"
#include "coordinator/analysis/devices.h"
#include "coordinator/health/health_cause.h"
#include "coordinator/health/health_peers.h"

const char *const health_verdict_names[] = {"ok", "slow", "failed", "untested", NULL};

static const int severity[] = {
    [HEALTH_UNTESTED] = 0, [HEALTH_OK] = 1, [HEALTH_SLOW] = 2, [HEALTH_FAILED] = 3};

struct reading {
    size_t test;
    int64_t workload[4];
    double run_started;
    struct device_health *device;
    const struct curve *curve;
    const struct point *point;
    const struct point *median; /* of the workload; NULL if this one failed or has too few peers */
    double excess;              /* NAN if it failed; INFINITY if it has too few peers */
};

struct score {
    double excess;
    double margin;                 /* of the 95% interval */
    const struct reading *reading; /* the device's middle one */
};

struct assessment {
    const struct results *results;
    const char *run_id;
    struct map devices;      /* by class and device, to its entry in struct health */
    struct map first_curves; /* by the name of a test or a workload */
    VEC(struct reading) readings;
};

static bool in_scope(const struct assessment *assessment, const char *run_id) {
    return !assessment->run_id || text_equal(assessment->run_id, run_id);
}

static double start_of(const struct results *results, const char *run_id) {
    const struct run *run = results_find(results, &run_type, run_id);
    return run && isfinite(run->started) ? run->started : 0;
}

static char *device_key(const char *device_class, const char *device) {
    return text_format("%s\x1f%s", device_class, device);
}

/* A device is listed by its latest record, but not by that of a spare rank that shared its GPU. */
static bool replaces(const struct results *results, const struct device *device,
                     const struct device *listed) {
    return device->state != DEVICE_SPARE &&
           (listed->state == DEVICE_SPARE ||
            start_of(results, device->run) > start_of(results, listed->run));
}

/* A device that could not be identified has its own name once its host is repaired. */
static bool is_outdated(const struct devices *lost, const struct device *device) {
    bool outdated =
        device_is_lost(device) && text_equal(device->device_class, UNKNOWN_DEVICE_CLASS);
    for (size_t i = 0; outdated && i < lost->count; i++)
        outdated = lost->at[i] != device;
    return outdated;
}

static void list_devices(struct assessment *assessment, struct health *health) {
    const struct results *results = assessment->results;
    struct devices lost = {0};
    devices_lost(results, assessment->run_id, &lost);
    /* Allocated once, so that the map's pointers stay valid. */
    health->devices.at = memory_grow(NULL, &health->devices.capacity, results->devices.count,
                                     sizeof *health->devices.at);
    for (size_t i = 0; i < results->devices.count; i++) {
        const struct device *device = results->devices.at[i];
        if (!in_scope(assessment, device->run) || is_outdated(&lost, device))
            continue;
        char *key = device_key(device->device_class, device->device);
        struct device_health *listed = map_get(&assessment->devices, key);
        if (!listed) {
            listed = &health->devices.at[health->devices.count++];
            *listed = (struct device_health){device, HEALTH_UNTESTED, NAN, NULL};
            map_put(&assessment->devices, key, listed);
        } else if (replaces(results, device, listed->device)) {
            listed->device = device;
        }
        free(key);
    }
    free(lost.at);
}

/* Turns a name into a number: the index of the first curve that had it. Frees the name. */
static size_t intern(struct assessment *assessment, char *name, size_t index) {
    struct curve **curves = assessment->results->curves.at;
    struct curve **first = map_get(&assessment->first_curves, name);
    if (!first)
        map_put(&assessment->first_curves, name, (void *)&curves[index]);
    free(name);
    return first ? (size_t)(first - curves) : index;
}

static bool is_measured(const struct point *point) {
    /* A turn of `auto` is too short to tell a slow device from a slow moment. */
    return point_usable(point) && point->stage < STAGE_ROUND && isfinite(point->mean_ms) &&
           point->mean_ms > 0;
}

/* A workload leaves out the driver and the libraries, so that a wrong version shows as slowness. */
static void read_curve(struct assessment *assessment, size_t index) {
    const struct results *results = assessment->results;
    const struct curve *curve = results->curves.at[index];
    bool canary = curve->kind == CURVE_CANARY;
    size_t curve_key = intern(assessment,
                              text_format("%d\x1f%s\x1f%s\x1f%s\x1f%s\x1f%s\x1f%s", canary,
                                          curve->device_class, curve->model, curve->variant,
                                          curve->backend, curve->content, curve->settings),
                              index);
    size_t test =
        canary ? curve_key : intern(assessment, text_format("c%s", curve->device_class), index);
    for (size_t i = 0; i < curve->points.count; i++) {
        const struct point *point = curve->points.at[i];
        if (!in_scope(assessment, point->run) ||
            point->flags & (FLAG_SUPERSEDED | FLAG_UNSUPPORTED))
            continue;
        char *key = device_key(curve->device_class, point->device);
        struct device_health *device = map_get(&assessment->devices, key);
        free(key);
        if (!device)
            continue;
        int64_t threads = device->device->kind == DEVICE_CPU ? point->threads : 0;
        bool sustained = !canary && point->flags & FLAG_SUSTAINED;
        vec_push(
            &assessment->readings,
            (struct reading){.test = test,
                             .workload = {(int64_t)curve_key, point->batch, threads, sustained},
                             .run_started = start_of(results, point->run),
                             .device = device,
                             .curve = curve,
                             .point = point,
                             .excess = NAN});
    }
}

static double latency_of(const struct reading *reading) {
    const struct point *point = reading->point;
    return is_measured(point) ? point->mean_ms : INFINITY;
}

static int by_latency(const void *a, const void *b) {
    return ORDER(latency_of(a), latency_of(b));
}

/* Of a device's readings of one workload, the fastest of its latest run comes first, and counts. */
static int by_workload(const void *first, const void *second) {
    const struct reading *a = first, *b = second;
    int order = memcmp(a->workload, b->workload, sizeof a->workload);
    if (!order)
        order = ORDER(a->device, b->device);
    if (!order)
        order = ORDER(b->run_started, a->run_started);
    return order ? order : by_latency(a, b);
}

/* Sets the excess of one workload's readings, and moves those that count to `kept`, which is at or
 * before `readings`. Returns how many it kept. */
static size_t compare_readings(struct reading *readings, size_t all, struct reading *kept) {
    size_t count = 0, measured = 0;
    for (size_t i = 0; i < all; i++) {
        if (count && readings[count - 1].device == readings[i].device)
            continue;
        readings[count++] = readings[i];
        measured += is_measured(readings[i].point);
    }
    qsort(readings, count, sizeof *readings, by_latency);
    const struct point *median =
        measured > HEALTH_MIN_PEERS ? readings[(measured - 1) / 2].point : NULL;
    for (size_t i = 0; i < measured; i++) {
        readings[i].median = median;
        readings[i].excess =
            median ? log(readings[i].point->mean_ms) - log(median->mean_ms) : INFINITY;
    }
    /* A user's model that fails almost everywhere says nothing about a device; a canary does. */
    if (measured < HEALTH_MIN_PEERS && readings->curve->kind != CURVE_CANARY)
        count = measured;
    memmove(kept, readings, count * sizeof *readings);
    return count;
}

/* Orders by test, device and excess, with failures last. */
static int by_test(const void *first, const void *second) {
    const struct reading *a = first, *b = second;
    int order = ORDER(a->test, b->test);
    if (!order)
        order = ORDER(a->device, b->device);
    if (!order)
        order = ORDER(isnan(a->excess) != 0, isnan(b->excess) != 0);
    return order ? order : ORDER(a->excess, b->excess);
}

/* Replaces the verdict if this one is worse. Takes ownership of the cause, which may be NULL. */
static void keep_worse(struct device_health *device, enum health_verdict verdict, double slowdown,
                       char *cause) {
    int order = severity[verdict] - severity[device->verdict];
    if (order < 0 || (order == 0 && !(slowdown > device->slowdown))) {
        free(cause);
        return;
    }
    free(device->cause);
    *device = (struct device_health){device->device, verdict, slowdown, cause};
}

static void mark_failed(const struct reading *reading) {
    const struct point *point = reading->point;
    char *label = curve_label(reading->curve);
    keep_worse(reading->device, HEALTH_FAILED, NAN,
               text_format("%s: %s%s%s", label, point_status_names[point->status],
                           *point->message ? ": " : "", point->message));
    free(label);
}

/* The readings have peers, and are in ascending order. */
static struct score score_of(const struct reading *readings, size_t count) {
    const struct reading *middle = &readings[count / 2];
    double width = log(middle->point->interval_high / middle->point->interval_low);
    return (struct score){(readings[(count - 1) / 2].excess + middle->excess) / 2,
                          isfinite(width) ? width / 2 / sqrt((double)count) : 0, middle};
}

static int by_excess(const void *a, const void *b) {
    return ORDER(((const struct score *)a)->excess, ((const struct score *)b)->excess);
}

static void judge_scores(const struct results *results, struct score *scores, size_t count) {
    qsort(scores, count, sizeof *scores, by_excess);
    double *values = memory_new(count, sizeof *values);
    for (size_t i = 0; i < count; i++)
        values[i] = scores[i].excess;
    struct health_peers peers = health_find_peers(values, count);
    free(values);
    for (const struct score *score = scores; score < scores + count; score++) {
        const struct reading *reading = score->reading;
        double excess = score->excess - peers.centre;
        bool slow = excess > peers.limit && excess > score->margin;
        char *cause = NULL;
        if (slow)
            cause = health_cause(results, reading->curve, reading->point, reading->median);
        else if (excess > log(HEALTH_MIN_SLOWDOWN))
            cause = text_format("within the noise, which is %.0f%% here",
                                100 * expm1(fmax(peers.limit, score->margin)));
        keep_worse(reading->device, slow ? HEALTH_SLOW : HEALTH_OK, exp(excess), cause);
    }
}

static void judge_test(const struct results *results, const struct reading *readings,
                       size_t count) {
    VEC(struct score) scores = {0};
    for (size_t first = 0, end = 0; first < count; first = end) {
        size_t compared = 0;
        for (; end < count && readings[end].device == readings[first].device; end++)
            compared += readings[end].median != NULL;
        if (compared)
            vec_push(&scores, score_of(readings + first, compared));
        else if (isnan(readings[first].excess))
            mark_failed(&readings[first]);
    }
    if (scores.count > HEALTH_MIN_PEERS)
        judge_scores(results, scores.at, scores.count);
    free(scores.at);
}

static void finish_verdict(struct device_health *device) {
    int64_t state = device->device->state;
    const char *why = device->device->message;
    if (state == DEVICE_FAILED)
        keep_worse(device, HEALTH_FAILED, NAN, text_copy(why));
    if (state == DEVICE_RETIRED)
        keep_worse(device, HEALTH_FAILED, NAN,
                   text_format("retired: %s", *why ? why : "its tasks kept failing"));
    if (state == DEVICE_FROZEN)
        keep_worse(device, HEALTH_FAILED, NAN, text_copy("frozen: its rank stopped answering"));
    if (device->verdict == HEALTH_UNTESTED)
        device->cause = text_format("fewer than %d other devices of its class measured the same "
                                    "points",
                                    HEALTH_MIN_PEERS);
    if (!device->cause)
        device->cause = text_copy("");
}

static void judge_readings(const struct results *results, struct reading *readings, size_t count) {
    size_t kept = 0;
    qsort(readings, count, sizeof *readings, by_workload);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && memcmp(readings[first].workload, readings[end].workload,
                                     sizeof readings->workload) == 0)
            end++;
        kept += compare_readings(readings + first, end - first, readings + kept);
    }
    qsort(readings, kept, sizeof *readings, by_test);
    for (size_t first = 0, end = 0; first < kept; first = end) {
        while (end < kept && readings[end].test == readings[first].test)
            end++;
        judge_test(results, readings + first, end - first);
    }
}

void health_assess(const struct results *results, const char *run_id, struct health *health) {
    *health = (struct health){0};
    struct assessment assessment = {.results = results, .run_id = run_id};
    list_devices(&assessment, health);
    for (size_t i = 0; i < results->curves.count; i++)
        if (results->curves.at[i]->gpus <= 1 && results->curves.at[i]->kind != CURVE_LEFT_OUT)
            read_curve(&assessment, i);
    if (assessment.readings.count)
        judge_readings(results, assessment.readings.at, assessment.readings.count);
    for (size_t i = 0; i < health->devices.count; i++)
        finish_verdict(&health->devices.at[i]);
    free(assessment.readings.at);
    map_free(&assessment.first_curves);
    map_free(&assessment.devices);
}

void health_free(struct health *health) {
    for (size_t i = 0; i < health->devices.count; i++)
        free(health->devices.at[i].cause);
    free(health->devices.at);
    *health = (struct health){0};
}
