/* A plan: the curve and the batcher's settings that sustain the highest rate within a bound on the
 * p99, and what a wanted rate then needs. All rates are requests of one item per second.
 *
 *     struct traffic traffic;
 *     traffic_make(NULL, 0, &traffic);
 *     struct tuning_goal goal = {.slo_ms = 45, .queue_delay_ms = NAN, .traffic = &traffic};
 *     struct capacity_plan plan = capacity_plan_best(curves, count, 1, &goal);
 *
 * The same curves and goal always give the same plan. */
#ifndef BATCHSWEEP_CAPACITY_PLAN_H
#define BATCHSWEEP_CAPACITY_PLAN_H

#include "coordinator/capacity/tuning.h"

struct plan_caveat {
    const char *word;
    char *detail;
};

/* It borrows its curves. A figure that is not known is NAN. */
struct capacity_plan {
    const struct rated_curve *winner; /* NULL if nothing meets the bound; a caveat then says why */
    size_t shapes;
    int64_t max_batch;
    double queue_delay_ms, rate, p99_ms;
    double cost_per_million;      /* at that rate */
    double rate_without_queueing; /* a report's items/s within the bound, below the first fault */
    struct load_curve load;       /* empty unless the goal wants it */
    VEC(struct plan_caveat) caveats;
};

/* `curves` has `shapes` curves for each of `count` rivals, in the order of the traffic's mix;
 * without a mix, `shapes` is 1. A curve that is `source_only` never wins. */
struct capacity_plan capacity_plan_best(const struct rated_curve *const *curves, size_t count,
                                        size_t shapes, const struct tuning_goal *goal);
void capacity_plan_free(struct capacity_plan *plan);

/* Why a dynamic batcher would not run the curve, as in "it was measured in training"; else NULL. */
const char *capacity_plan_why_unserved(const struct rated_curve *rated);

/* Does nothing if the plan has that word already. */
void capacity_plan_add_caveat(struct capacity_plan *plan, const char *word, const char *format, ...)
    PRINTF_LIKE(3);

#endif
