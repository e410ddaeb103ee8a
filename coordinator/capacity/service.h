/* How long a model takes for a batch of any size, from the samples of one curve.
 *
 * A dynamic batcher makes every size up to its cap, so only the sizes below the first fault count.
 * Between two measured sizes, each quantile is interpolated. Below the smallest, a batch takes as
 * long as the smallest does. */
#ifndef BATCHSWEEP_CAPACITY_SERVICE_H
#define BATCHSWEEP_CAPACITY_SERVICE_H

#include "coordinator/analysis/decision.h"

struct service_size {
    int64_t batch;
    struct series ms; /* ascending: its samples after the warm-up, with the spikes */
    double mean_ms;
    size_t samples;     /* that were measured; if 0, `ms` stands for the stored mean and p99 */
    double borrowed_ms; /* the longest spike that it has from other sizes; 0 if none */
};

/* It owns its sizes, which are the first of the curve's `recommendation.sizes`. */
struct service {
    const struct rated_curve *rated; /* borrowed */
    VEC(struct service_size) sizes;  /* may be empty */
    const struct point *fault;       /* borrowed: the smallest size that cannot be used, or NULL */
};

struct service service_of(const struct rated_curve *rated);
void service_free(struct service *service);

/* The largest batch that it can serve; 0 if there is none. */
static inline int64_t service_limit(const struct service *service) {
    return service->sizes.count ? service->sizes.at[service->sizes.count - 1].batch : 0;
}

/* A batch as a blend of the measured sizes on either side of it. */
struct service_blend {
    const struct service_size *below, *above;
    double weight; /* of `above` */
};

/* The batch must be within the limit. */
struct service_blend service_blend(const struct service *service, int64_t batch);
double service_mean_ms(struct service_blend blend);

/* The time at a quantile from 0 to below 1. */
static inline double service_ms(struct service_blend blend, double quantile) {
    const struct series *below = &blend.below->ms, *above = &blend.above->ms;
    double low = below->at[(int64_t)(quantile * (double)(int64_t)below->count)];
    double high = above->at[(int64_t)(quantile * (double)(int64_t)above->count)];
    return low + blend.weight * (high - low);
}

#endif
