/* Limits on the p99 of a sample's times. The last two apply only to a generation (tokens.h). */
#ifndef BATCHSWEEP_RECORDS_BUDGET_H
#define BATCHSWEEP_RECORDS_BUDGET_H

#include <math.h>

#include "common/records/records.h"

/* Each is NAN for no limit. */
struct budget {
    double latency_ms, ttft_ms, tpot_ms;
};

#define BUDGET_NONE ((struct budget){NAN, NAN, NAN})

static inline struct budget budget_of_latency(double latency_ms) {
    return (struct budget){latency_ms, NAN, NAN};
}

static inline struct budget budget_of_curve(const struct curve *curve) {
    return (struct budget){curve->latency_budget_ms, curve->ttft_budget_ms, curve->tpot_budget_ms};
}

static inline void budget_store(struct budget budget, struct curve *curve) {
    curve->latency_budget_ms = budget.latency_ms;
    curve->ttft_budget_ms = budget.ttft_ms;
    curve->tpot_budget_ms = budget.tpot_ms;
}

static inline bool budget_is_set(struct budget budget) {
    return !isnan(budget.latency_ms) || !isnan(budget.ttft_ms) || !isnan(budget.tpot_ms);
}

static inline bool budget_equal(struct budget a, struct budget b) {
    return fmax(a.latency_ms, 0) == fmax(b.latency_ms, 0) &&
           fmax(a.ttft_ms, 0) == fmax(b.ttft_ms, 0) && fmax(a.tpot_ms, 0) == fmax(b.tpot_ms, 0);
}

/* The largest share of its limit that one of these times takes: above 1, the budget is broken.
 * NAN if none of them has a limit. */
static inline double budget_share(struct budget budget, double latency_ms, double ttft_ms,
                                  double tpot_ms) {
    return fmax(latency_ms / budget.latency_ms,
                fmax(ttft_ms / budget.ttft_ms, tpot_ms / budget.tpot_ms));
}

#endif
