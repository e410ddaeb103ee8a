/* Estimates how long a curve's tasks will take, from its points so far. */
#ifndef BATCHSWEEP_SCHEDULE_COST_H
#define BATCHSWEEP_SCHEDULE_COST_H

#include "coordinator/search/search.h"

/* A running mean. */
struct tally {
    double sum, count;
};

static inline double tally_mean(const struct tally *tally, double fallback) {
    return tally->count > 0 ? tally->sum / tally->count : fallback;
}

/* A measured size, to interpolate from. */
struct cost_anchor {
    double batch; /* 0 if there is none */
    double seconds, latency_s;
};

/* Start from {0}. */
struct cost {
    struct cost_anchor smallest, next_largest, largest;
    double load_s; /* the latest; 0 if not known */
    double spent_s;
};

/* The time that a point took, less any loading. */
double cost_of_point(const struct point *point);

void cost_learn(struct cost *cost, const struct point *point);

static inline bool cost_is_known(const struct cost *cost) {
    return cost->largest.batch > 0;
}

/* Seconds for a step and for a whole task, without loading; 0 until a point has run. */
double cost_of_step(const struct cost *cost, int64_t size, const struct goal *goal);
double cost_predict(const struct cost *cost, const struct search_plan *plan,
                    const struct search_task *task);

/* As cost_predict, but it does not infer from a single point that larger sizes take longer. */
double cost_at_least(const struct cost *cost, const struct search_plan *plan,
                     const struct search_task *task);

#endif
