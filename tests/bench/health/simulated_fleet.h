/* A made-up class of devices whose canary points are drawn at random, for judging `health`. */
#ifndef BATCHSWEEP_TESTS_SIMULATED_FLEET_H
#define BATCHSWEEP_TESTS_SIMULATED_FLEET_H

#include <math.h>

#include "common/records/stats.h"
#include "common/util/text.h"
#include "coordinator/health/health.h"

enum {
    SIMULATED_SAMPLES = 20
};

struct fleet_plan {
    int devices;
    int tests;           /* canary models; a device's speed in each is drawn anew */
    int slow;            /* the first so many are 10% slow, in the first test alone */
    double device_noise; /* between healthy devices; samples have 2% */
};

struct fleet_rates {
    double named;       /* the share of fleets in which every slow device was named */
    double false_alarm; /* and in which a healthy one was not `ok` */
};

static inline void *fleet_put(struct results *results, const struct record_type *type, char *id) {
    void *record = record_new(type);
    record_set_text(record, id);
    free(id);
    return results_put(results, type, record);
}

static inline struct device *fleet_add_device(struct results *results, const char *run, int rank) {
    struct device *device = fleet_put(results, &device_type, results_device_id(run, rank));
    record_set_text(&device->run, run);
    record_set_textf(&device->device, "GPU-%d", rank);
    record_set_text(&device->device_class, "card");
    device->kind = DEVICE_GPU;
    device->rank = rank;
    return device;
}

/* A canary curve of one point. */
static inline struct point *fleet_add_canary(struct results *results, const struct device *device,
                                             int test, double mean_ms) {
    struct curve *curve =
        fleet_put(results, &curve_type, text_format("%zu", results->curves.count));
    record_set_textf(&curve->model, "test%d", test);
    record_set_text(&curve->device_class, device->device_class);
    record_set_text(&curve->device, device->device);
    curve->kind = CURVE_CANARY;
    curve->gpus = 1;
    struct point *point = record_new(&point_type);
    record_set_text(&point->id, curve->id);
    record_set_text(&point->curve, curve->id);
    record_set_text(&point->run, device->run);
    record_set_text(&point->device, device->device);
    point->rank = device->rank;
    point->batch = 1;
    point->mean_ms = mean_ms;
    return results_put(results, &point_type, point);
}

static inline double fleet_normal(unsigned short seed[3]) {
    double radius = sqrt(-2 * log(1 - erand48(seed)));
    return radius * cos(2 * M_PI * erand48(seed));
}

static inline void fleet_measure(struct point *point, double true_ms, unsigned short seed[3]) {
    double samples[SIMULATED_SAMPLES];
    for (int i = 0; i < SIMULATED_SAMPLES; i++)
        samples[i] = true_ms * (1 + 0.02 * fleet_normal(seed));
    point->mean_ms = stats_mean(samples, SIMULATED_SAMPLES);
    double margin = stats_margin(samples, SIMULATED_SAMPLES, 0);
    point->interval_low = 1000 / (point->mean_ms + margin);
    point->interval_high = 1000 / (point->mean_ms - margin);
}

/* No device is tested again, which in a run would lower the false alarms further. */
static inline struct fleet_rates fleet_simulate(struct fleet_plan plan, int fleets) {
    unsigned short seed[3] = {(unsigned short)plan.devices, (unsigned short)plan.slow, 7};
    struct results results = {0};
    for (int rank = 0; rank < plan.devices; rank++) {
        const struct device *device = fleet_add_device(&results, "run", rank);
        for (int test = 0; test < plan.tests; test++)
            fleet_add_canary(&results, device, test, NAN);
    }
    int named = 0, false_alarms = 0;
    for (int fleet = 0; fleet < fleets; fleet++) {
        for (size_t i = 0; i < results.points.count; i++) {
            struct point *point = results.points.at[i];
            double fault = point->rank < plan.slow && i % (size_t)plan.tests == 0 ? 1.1 : 1;
            fleet_measure(point, fault * (1 + plan.device_noise * fleet_normal(seed)), seed);
        }
        struct health health;
        health_assess(&results, NULL, &health);
        int found = 0, accused = 0;
        for (size_t i = 0; i < health.devices.count; i++) {
            const struct device_health *device = &health.devices.at[i];
            found += device->device->rank < plan.slow && device->verdict == HEALTH_SLOW;
            accused += device->device->rank >= plan.slow && device->verdict != HEALTH_OK;
        }
        named += found == plan.slow;
        false_alarms += accused > 0;
        health_free(&health);
    }
    results_free(&results);
    return (struct fleet_rates){(double)named / fleets, (double)false_alarms / fleets};
}

#endif
