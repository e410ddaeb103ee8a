/* Finds the backend, batch cap and queue delay that sustain the highest rate within a bound on the
 * p99. tuning.c says how. */
#ifndef BATCHSWEEP_CAPACITY_TUNING_H
#define BATCHSWEEP_CAPACITY_TUNING_H

#include "coordinator/capacity/batcher.h"

#define TUNING_MIN_SLO_MS 1e-6
#define TUNING_MAX_MS 1e9 /* for each time in a goal */

struct tuning_goal {
    double slo_ms;
    int64_t max_batch;     /* 0 to search the measured sizes */
    double queue_delay_ms; /* NAN to search */
    double wanted_rate;    /* of all replicas together; 0 or NAN if there is none */
    struct overhead overhead;
    const struct traffic *traffic; /* borrowed */
    bool wants_load_curve;
};

struct tuning {
    struct batcher batcher;
    double rate, p99_ms; /* NAN if no setting meets the bound */
};

/* `services` holds `shapes` services for each of `count` rivals. A tie goes to the earlier rival,
 * then to no delay, then to the smaller cap. The answer borrows the winner's services. */
struct tuning tuning_search(const struct service *services, size_t count, size_t shapes,
                            const struct tuning_goal *goal);

/* A rival's batcher with what the goal pins, and otherwise with a cap of 1 and no delay. */
struct batcher tuning_batcher(const struct service *services, size_t shapes,
                              const struct tuning_goal *goal);

/* The largest cap that a rival allows; 0 if it can serve nothing. */
int64_t tuning_limit(const struct service *services, size_t shapes);

struct load_point {
    double rate, p99_ms; /* the p99 is INFINITY if it is over four times the bound */
};

struct load_curve {
    struct load_point *at;
    size_t count, capacity;
};

/* A tuned batcher's p99 from almost no load to too much, its own rate included. Free `at`. */
struct load_curve tuning_load_curve(const struct tuning *tuning, double slo_ms);

/* Roughly, the highest rate of the same settings under a tighter bound; 0 if there is none. */
double tuning_rate_within(const struct tuning *tuning, double slo_ms);

/* A long delay, or a slow small size, may miss the bound below the tuning's rate. The first is the
 * quick test that a delay must pass. The last tries many rates, and gives NAN if all meet it. */
bool tuning_holds_below(const struct tuning *tuning, double slo_ms);
bool tuning_misses_at(const struct tuning *tuning, double rate, double slo_ms);
double tuning_highest_miss(const struct tuning *tuning, double slo_ms);

#endif
