#include "coordinator/health/health_evidence.h"

#include <math.h>

#include "common/util/text.h"
#include "coordinator/health/health_peers.h"

/* One point of one device. Readings with equal `work` measured the same thing. */
struct reading {
    struct evidence evidence;
    int64_t work[4];
    double run_started;
};

struct gathering {
    const struct results *results;
    const char *run_id;
    struct map devices; /* to their places in the roster */
    struct map numbers; /* from the names of tests and workloads, to the first curve of each */
    VEC(struct reading) readings;
};

#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

static bool in_scope(const struct gathering *gathering, const char *run_id) {
    return !gathering->run_id || text_equal(gathering->run_id, run_id);
}

static double start_of(const struct results *results, const char *run_id) {
    const struct run *run = results_find(results, &run_type, run_id);
    return run && isfinite(run->started) ? run->started : 0;
}

static char *device_key(const char *device_class, const char *device) {
    return text_format("%s\x1f%s", device_class, device);
}

/* A spare worker only shares another's GPU. */
static bool replaces(const struct results *results, const struct device *device,
                     const struct device *listed) {
    return device->state != DEVICE_SPARE &&
           (listed->state == DEVICE_SPARE ||
            start_of(results, device->run) > start_of(results, listed->run));
}

static void list_devices(struct gathering *gathering, struct health *roster) {
    const struct results *results = gathering->results;
    /* Room for all at once, so that the map's pointers stay good. */
    roster->devices.at = memory_grow(NULL, &roster->devices.capacity, results->devices.count,
                                     sizeof *roster->devices.at);
    for (size_t i = 0; i < results->devices.count; i++) {
        const struct device *device = results->devices.at[i];
        if (!in_scope(gathering, device->run))
            continue;
        char *key = device_key(device->device_class, device->device);
        struct device_health *listed = map_get(&gathering->devices, key);
        if (!listed) {
            listed = &roster->devices.at[roster->devices.count++];
            *listed = (struct device_health){device, HEALTH_UNTESTED, NAN, NULL};
            map_put(&gathering->devices, key, listed);
        } else if (replaces(results, device, listed->device)) {
            listed->device = device;
        }
        free(key);
    }
}

/* The index of the first curve that had the name, which is freed. */
static size_t number_of(struct gathering *gathering, char *name, size_t index) {
    struct curve **curves = gathering->results->curves.at;
    struct curve **first = map_get(&gathering->numbers, name);
    if (!first)
        map_put(&gathering->numbers, name, (void *)&curves[index]);
    free(name);
    return first ? (size_t)(first - curves) : index;
}

static bool is_measured(const struct point *point) {
    return point_usable(point) && isfinite(point->mean_ms) && point->mean_ms > 0;
}

/* Drivers and libraries are no part of a workload's name: a wrong one is a cause to be found. */
static void read_curve(struct gathering *gathering, size_t index) {
    const struct curve *curve = gathering->results->curves.at[index];
    bool canary = curve->kind == CURVE_CANARY;
    size_t workload = number_of(gathering,
                                text_format("%d\x1f%s\x1f%s\x1f%s\x1f%s\x1f%s\x1f%s", canary,
                                            curve->device_class, curve->model, curve->variant,
                                            curve->backend, curve->content, curve->settings),
                                index);
    size_t test =
        canary ? workload : number_of(gathering, text_format("c%s", curve->device_class), index);
    for (size_t i = 0; i < curve->points.count; i++) {
        const struct point *point = curve->points.at[i];
        if (!in_scope(gathering, point->run) || point->flags & (FLAG_SUPERSEDED | FLAG_UNSUPPORTED))
            continue;
        char *key = device_key(curve->device_class, point->device);
        struct device_health *device = map_get(&gathering->devices, key);
        free(key);
        if (!device)
            continue;
        int64_t threads = device->device->kind == DEVICE_CPU ? point->threads : 0;
        bool sustained = !canary && point->flags & FLAG_SUSTAINED;
        vec_push(&gathering->readings,
                 (struct reading){{test, device, curve, point, NULL, NAN},
                                  {(int64_t)workload, point->batch, threads, sustained},
                                  start_of(gathering->results, point->run)});
    }
}

static double latency_of(const struct reading *reading) {
    const struct point *point = reading->evidence.point;
    return is_measured(point) ? point->mean_ms : INFINITY;
}

static int by_latency(const void *a, const void *b) {
    return ORDER(latency_of(a), latency_of(b));
}

/* Within one work and device, the reading that counts comes first. */
static int by_work(const void *first, const void *second) {
    const struct reading *a = first, *b = second;
    int order = memcmp(a->work, b->work, sizeof a->work);
    if (!order)
        order = ORDER(a->evidence.device, b->evidence.device);
    if (!order)
        order = ORDER(b->run_started, a->run_started);
    return order ? order : by_latency(a, b);
}

static void weigh_work(struct reading *readings, size_t all, struct evidences *evidences) {
    size_t count = 0, measured = 0;
    for (size_t i = 0; i < all; i++) {
        if (count && readings[count - 1].evidence.device == readings[i].evidence.device)
            continue;
        readings[count++] = readings[i];
        measured += is_measured(readings[i].evidence.point);
    }
    qsort(readings, count, sizeof *readings, by_latency);
    for (size_t i = 0; i < count; i++) {
        struct evidence evidence = readings[i].evidence;
        /* A user's model that fails everywhere says nothing about a device; a canary does. */
        bool counts =
            i < measured || measured >= HEALTH_MIN_PEERS || evidence.curve->kind == CURVE_CANARY;
        if (i < measured && measured > HEALTH_MIN_PEERS) {
            evidence.typical = readings[(measured - 1) / 2].evidence.point;
            evidence.excess = log(evidence.point->mean_ms) - log(evidence.typical->mean_ms);
        } else if (i < measured) {
            evidence.excess = INFINITY;
        }
        if (counts)
            vec_push(evidences, evidence);
    }
}

static int by_test(const void *first, const void *second) {
    const struct evidence *a = first, *b = second;
    int order = ORDER(a->test, b->test);
    if (!order)
        order = ORDER(a->device, b->device);
    if (!order)
        order = ORDER(isnan(a->excess) != 0, isnan(b->excess) != 0);
    return order ? order : ORDER(a->excess, b->excess);
}

void health_gather(const struct results *results, const char *run_id, struct health *roster,
                   struct evidences *evidences) {
    struct gathering gathering = {.results = results, .run_id = run_id};
    list_devices(&gathering, roster);
    for (size_t i = 0; i < results->curves.count; i++)
        if (results->curves.at[i]->gpus <= 1 && results->curves.at[i]->kind != CURVE_LEFT_OUT)
            read_curve(&gathering, i);
    struct reading *readings = gathering.readings.at;
    size_t count = gathering.readings.count;
    if (count)
        qsort(readings, count, sizeof *readings, by_work);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count &&
               memcmp(readings[first].work, readings[end].work, sizeof readings->work) == 0)
            end++;
        weigh_work(readings + first, end - first, evidences);
    }
    if (evidences->count)
        qsort(evidences->at, evidences->count, sizeof *evidences->at, by_test);
    free(readings);
    map_free(&gathering.numbers);
    map_free(&gathering.devices);
}
