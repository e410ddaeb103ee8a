/* The requests that a simulated server gets, with every random choice already made from a fixed
 * seed. All simulations share them, so that two settings differ by their merit and not by luck.
 * Time is counted in mean gaps between requests, so one pattern serves for any rate. The pattern
 * repeats after `count` requests. */
#ifndef BATCHSWEEP_CAPACITY_TRAFFIC_H
#define BATCHSWEEP_CAPACITY_TRAFFIC_H

#include <stdint.h>

#include "common/records/series.h"

enum {
    TRAFFIC_REQUESTS = 1 << 20, /* the least that a pattern holds */
    TRAFFIC_BLOCK = 1 << 16,    /* a run of whole blocks of requests has the least error */
    TRAFFIC_DRAW_BLOCK = 1 << 12,
    /* More than the requests, so that a pattern's next round meets other draws. */
    TRAFFIC_DRAWS = TRAFFIC_REQUESTS + TRAFFIC_DRAW_BLOCK,
    TRAFFIC_MAX_SHAPES = 64
};

/* It owns its arrays. All but `draws` have an entry for each request. */
struct traffic {
    int64_t count;
    int64_t trace_length; /* the pattern is a whole number of these; 1 for Poisson arrivals */
    double *times;        /* ascending, from 0 to at most `count` */
    double *draws;        /* quantiles of the batches' times, from 0 to below 1 */

    /* These are set by traffic_mix. */
    double shares[TRAFFIC_MAX_SHAPES];
    uint8_t *shapes;
    int32_t *runs; /* how many requests in a row, from this one on, have its shape */
};

/* Poisson arrivals if `timestamps` is NULL or empty. Else they must ascend, and not all be equal.
 * Commands use seed 0. */
void traffic_make(const struct series *timestamps, uint16_t seed, struct traffic *traffic);

/* Gives each request one of `count` shapes at random, in proportion to the positive weights. */
void traffic_mix(struct traffic *traffic, const double *weights, size_t count);

void traffic_free(struct traffic *traffic);

#endif
