/* The times of a text generation. A sample is one whole generation for the batch. Its TTFT is the
 * time until every sequence has its first token, and its TPOT is the time for each later token:
 *
 *     TPOT = (latency - TTFT) / (new tokens - 1)
 */
#ifndef BATCHSWEEP_RECORDS_TOKENS_H
#define BATCHSWEEP_RECORDS_TOKENS_H

#include "common/records/budget.h"

enum {
    /* A generation this long averages over many steps and over a short drift, so `auto` makes do
     * with a few of them. */
    TOKENS_SLOW_MS = 250,
    TOKENS_FEW_SAMPLES = 3
};

static inline bool point_is_slow_generation(const struct point *point) {
    return point->new_tokens && point->mean_ms >= TOKENS_SLOW_MS;
}

/* NAN if there is no later token. */
static inline double tokens_tpot_ms(double latency_ms, double ttft_ms, int64_t new_tokens) {
    return new_tokens > 1 ? (latency_ms - ttft_ms) / (double)(new_tokens - 1) : NAN;
}

/* The samples of some points from their kept_first on, spikes included. */
struct token_tail {
    double ttft_p99_ms, tpot_p99_ms;
    int64_t overruns; /* of the budget's limit on TTFT or on TPOT, whichever has more */
};

/* If the samples cannot be read, it takes the highest of the points' p99, and all are overruns. */
struct token_tail tokens_tail(const struct point *const *points, size_t count,
                              struct budget budget);

#endif
