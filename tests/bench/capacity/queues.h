/* Made-up service times, and the textbook's answers for them. */
#ifndef BATCHSWEEP_TESTS_QUEUES_H
#define BATCHSWEEP_TESTS_QUEUES_H

#include <math.h>

#include "coordinator/capacity/tuning.h"

enum spread {
    CONSTANT,
    EXPONENTIAL,
    NOISY, /* up to a tenth either way */
    SPIKY  /* the same, and one call in 200 takes three times as long */
};

static inline void add_size(struct service *service, int64_t batch, double ms, enum spread spread) {
    int count = spread == CONSTANT ? 1 : spread == EXPONENTIAL ? 100000 : 400;
    struct service_size size = {.batch = batch, .samples = (size_t)count};
    for (int i = 0; i < count; i++) {
        double quantile = (i + 0.5) / count;
        double factor = spread == EXPONENTIAL                 ? -log(1 - quantile)
                        : spread == SPIKY && quantile > 0.995 ? 3
                                                              : 0.9 + 0.2 * quantile;
        vec_push(&size.ms, factor * ms);
        size.mean_ms += factor * ms / count;
    }
    vec_push(&service->sizes, size);
}

/* Measured at the powers of two up to `largest`. */
static inline struct service linear_service(double fixed_ms, double item_ms, int64_t largest,
                                            enum spread spread) {
    struct service service = {0};
    for (int64_t batch = 1; batch <= largest; batch *= 2)
        add_size(&service, batch, fixed_ms + item_ms * (double)batch, spread);
    return service;
}

/* The next two give the utilisation at which the p99 of the time in the system is `bound` mean
 * service times. In M/M/1 that time is exponential, with the rate 1 - utilisation. */
static inline double mm1_utilization(double bound) {
    return 1 - log(100) / bound;
}

/* Erlang's formula for the waiting time. Its terms cancel, so keep the bound under about 20. */
static inline double md1_utilization(double bound) {
    long double low = 0, high = 1, wait = bound - 1;
    for (int step = 0; step < 50; step++) {
        long double load = (low + high) / 2, sum = 0;
        for (int k = 0; k <= wait; k++)
            sum += powl(load * (k - wait), k) / tgammal(k + 1) * expl(load * (wait - k));
        *((1 - load) * sum >= 0.99L ? &low : &high) = load;
    }
    return (double)low;
}

/* The planned rate over the formula's, for a cap of 1 and calls of 10 ms. */
static inline double rate_over_formula(const struct traffic *traffic, enum spread spread,
                                       double bound) {
    struct service service = linear_service(10, 0, 1, spread);
    struct tuning_goal goal = {.slo_ms = 10 * bound, .queue_delay_ms = NAN, .traffic = traffic};
    double rate = tuning_search(&service, 1, 1, &goal).rate;
    service_free(&service);
    return rate / 100 / (spread == CONSTANT ? md1_utilization(bound) : mm1_utilization(bound));
}

#endif
