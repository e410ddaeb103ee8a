#include <math.h>

#include "common/records/stats.h"
#include "worker/stop/strategy.h"

enum {
    WINDOW_SIZE,
    MAX_CV_RATIO,
    WARMUP_SAMPLES,
    MAX_SAMPLES
};

/* The population's standard deviation over its mean. */
static double variation(const double *window, size_t size) {
    return stats_stdev(window, size) * sqrt((size - 1.0) / size) / stats_mean(window, size);
}

static size_t decide(const double *values, const struct goal *goal, struct point *point) {
    (void)goal;
    size_t size = (size_t)values[WINDOW_SIZE], warmup = (size_t)values[WARMUP_SAMPLES];
    size_t count = point->samples.count;
    if (count < warmup + size)
        return warmup + size - count;
    bool stable = variation(point->samples.at + count - size, size) <= values[MAX_CV_RATIO];
    if (!stable && count < warmup + (size_t)values[MAX_SAMPLES])
        return 1;
    return stop_conclude(point, (struct conclusion){.reason = stable ? "stable" : "max_samples",
                                                    .unsettled = !stable,
                                                    .kept_first = count - size,
                                                    .spike_ms = NAN});
}

static const char *check(const double *values) {
    return values[MAX_SAMPLES] < values[WINDOW_SIZE] ? "max_samples must be at least window_size"
                                                     : NULL;
}

const struct stop_strategy stop_stable_window = {
    .schema = {.name = "stable_window",
               .help = "until the latest samples vary little",
               .params = {[WINDOW_SIZE] = {"window_size", true, 1, STOP_MAX_COUNT, 20,
                                           "samples to judge and keep"},
                          [MAX_CV_RATIO] = {"max_cv_ratio", false, 0, 1, 0.1,
                                            "their standard deviation over their mean, at most"},
                          [WARMUP_SAMPLES] = {"warmup_samples", true, 0, STOP_MAX_COUNT, 10,
                                              "samples to take first and leave out"},
                          [MAX_SAMPLES] = {"max_samples", true, 1, STOP_MAX_COUNT, 100,
                                           "samples after the warm-up at which to give up"}},
               .check = check},
    .decide = decide,
};
