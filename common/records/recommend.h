/* Which batch size of a curve to use. The searches and the reports share this rule. */
#ifndef BATCHSWEEP_RECORDS_RECOMMEND_H
#define BATCHSWEEP_RECORDS_RECOMMEND_H

#include "common/records/noise.h"
#include "common/records/tokens.h"

enum {
    RECOMMEND_VERIFYING_SAMPLES = 300, /* the fewest that can show a p99 at 95% */
    RECOMMEND_MAX_VERIFYING = 3000     /* enough to verify a size with 0.5% of overruns */
};

/* A smaller batch is recommended if it gives up no more than this share of the throughput. */
#define RECOMMEND_TOLERANCE 0.02

/* One usable batch size, with its `search` and `confirm` points combined. */
struct batch_stats {
    int64_t batch;
    double throughput, interval_low, interval_high;
    struct estimate estimate;
    double mean_ms, p50_ms, p99_ms;
    double ttft_ms, tpot_ms, ttft_p99_ms, tpot_p99_ms; /* NAN unless it generates */
    double budget_share;                               /* of its p99s; see budget.h */
    int64_t samples_kept;
    int64_t tail_samples; /* the samples behind p99_ms */
    int64_t overruns;     /* those of them that are over the budget; all if a p99 is */
    bool within_budget;   /* true if there is none */
    bool had_fresh_probe; /* the memory is then that probe's, since arenas never shrink */
    int64_t memory_bytes, memory_limit_bytes;
    double joules_per_item;    /* NAN if none of the points has it */
    const struct point *point; /* borrowed: the one with the most samples */
};

struct recommendation {
    VEC(struct batch_stats) sizes; /* ascending; none that has a `wrong` or an `oom` point */
    const struct batch_stats *best, *recommended; /* in sizes; NULL if there is none */
    struct noise noise;
    bool budget_verified;
    int64_t max_batch; /* 0 if none ran */
};

/* Ignores surplus points. */
void recommend(const struct points *points, struct budget budget,
               struct recommendation *recommendation);
void recommendation_free(struct recommendation *recommendation);

/* A faster form for searches. It takes points of any role, sorted by batch and then stage,
 * and overwrites that array. Percentiles cost a pass over the samples, so they are NAN unless asked
 * for. */
void recommend_sorted(const struct point **points, size_t count, struct budget budget,
                      bool percentiles, struct recommendation *recommendation);

/* Whether a point says something about its size: it is usable, or it rules the size out. */
bool recommend_uses_point(const struct point *point);

/* NULL if that batch size is not usable. */
const struct batch_stats *recommend_size_at(const struct recommendation *recommendation,
                                            int64_t batch);

/* Whether that many overruns show, at 95%, that under 1% of all calls exceed the budget. */
bool recommend_verifies(double overruns, double samples);

/* Whether more samples have no hope of showing that. */
bool recommend_refutes(double overruns, double samples);

/* A long verification is taken in parts. All but the last have this `stop_reason`. */
#define RECOMMEND_PAUSED "paused"

static inline bool point_is_paused(const struct point *point) {
    return text_equal(point->stop_reason, RECOMMEND_PAUSED);
}

/* Whether two sizes of one curve differ by no more than their noise. */
bool batch_stats_tied(const struct batch_stats *a, const struct batch_stats *b);

#endif
