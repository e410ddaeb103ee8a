/* Fits a server's overhead, so that the simulation gives the latencies of a load test. */
#ifndef BATCHSWEEP_CAPACITY_CALIBRATE_H
#define BATCHSWEEP_CAPACITY_CALIBRATE_H

#include "coordinator/capacity/load_test.h"
#include "coordinator/capacity/tuning.h"

struct calibration {
    struct overhead overhead; /* to three digits */
    /* The figure that fits worst. */
    const char *figure;
    double measured_ms, simulated_ms;
};

/* The batcher is the server that was tested. Its traffic is ignored, and so is its overhead, but
 * for a network time above 0, which replaces the test's. */
struct calibration calibrate(const struct load_test *test, struct batcher batcher);

/* Sets the goal's overhead and tells the user. The decisions must have just one curve that a server
 * could run. That server had the goal's cap and delay, or else the largest cap and no delay. If the
 * fit may be wrong, `doubt` is set to the reason, which the caller frees. */
bool calibrate_goal(const struct load_test *test, const struct decisions *decisions,
                    struct tuning_goal *goal, char **doubt, struct error *error);

#endif
