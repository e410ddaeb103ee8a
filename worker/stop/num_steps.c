#include <math.h>

#include "worker/stop/strategy.h"

enum {
    NUM_STEPS,
    WARMUP_SAMPLES
};

static size_t decide(const double *values, const struct goal *goal, struct point *point) {
    (void)goal;
    size_t warmup = (size_t)values[WARMUP_SAMPLES], wanted = warmup + (size_t)values[NUM_STEPS];
    if (point->samples.count < wanted)
        return wanted - point->samples.count;
    return stop_conclude(
        point, (struct conclusion){.reason = "num_steps", .kept_first = warmup, .spike_ms = NAN});
}

const struct stop_strategy stop_num_steps = {
    .schema = {.name = "num_steps",
               .help = "a fixed number of samples after a fixed warm-up",
               .params = {[NUM_STEPS] = {"num_steps", true, 1, STOP_MAX_COUNT, 20,
                                         "samples to keep"},
                          [WARMUP_SAMPLES] = {"warmup_samples", true, 0, STOP_MAX_COUNT, 10,
                                              "samples to take first and leave out"}}},
    .decide = decide,
};
