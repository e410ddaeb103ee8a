/* A model's noise and warm-up, as a curve's points show them. Small sizes show them cheaply, so
 * that large ones need only a sample or two. */
#ifndef BATCHSWEEP_SEARCH_AUTO_NOISE_H
#define BATCHSWEEP_SEARCH_AUTO_NOISE_H

#include "coordinator/search/plan.h"

/* Start from {0}. */
struct noise_model {
    struct goal goal; /* only its noise and warm-up are set; tasks' goals start as copies of it */
    double noise;     /* for comparing sizes: capped, as more noise is too costly to average out */
    double samples;   /* that the noise is estimated from */
};

void noise_model_add(struct noise_model *model, const struct point *point);

/* Estimates the warm-up from the latest points. It costs more, so it is called only when needed. */
void noise_model_fit_warmup(struct noise_model *model, const struct points *points);

/* Whether the point was stopped during its warm-up, so that its throughput is too low. */
static inline bool point_left_cold(const struct point *point) {
    return (point->flags & FLAG_UNSETTLED) && point->samples_kept == 1;
}

#endif
