/* Which batch size of a curve to use. The search and the reports both decide by this. */
#ifndef BATCHSWEEP_COMMON_CHOICE_H
#define BATCHSWEEP_COMMON_CHOICE_H

#include "common/records.h"

enum {
    CHOICE_VERIFYING_SAMPLES = 300
};

/* A smaller batch is recommended if it gives up no more than this share of the throughput. */
#define CHOICE_TOLERANCE 0.02

/* One usable batch size, with the samples of its `search` and `confirm` points pooled. */
struct pooled {
    int64_t batch;
    double throughput, interval_low, interval_high;
    double mean_ms, p50_ms, p99_ms;
    int64_t samples_kept;
    int64_t tail_samples; /* those that p99_ms rests on */
    int64_t memory_bytes, memory_limit_bytes;
    double joules_per_item;    /* NAN if none of the points has it */
    const struct point *point; /* borrowed: the one with the most samples */
};

struct choice {
    VEC(struct pooled) sizes; /* ascending; a size with a `wrong` point is not among them */
    const struct pooled *best, *recommended; /* in sizes; NULL if there is none */
    bool budget_verified;
    int64_t max_batch; /* 0 if none ran */
};

/* Passes over surplus points. The budget is NAN for none. */
void choice_make(const struct points *points, double latency_budget_ms, struct choice *choice);
void choice_free(struct choice *choice);

/* The steps of choice_make, for a search, which knows its points' order. The first pools one or
 * more usable points of one size, but for the percentiles, which cost a pass over every sample and
 * are NAN until the second. The third sets best, recommended and budget_verified from the sizes. */
struct pooled choice_pool(const struct point *const *points, size_t count);
void choice_pool_percentiles(const struct point *const *points, size_t count, struct pooled *size);
void choice_pick(struct choice *choice, double latency_budget_ms);

/* Whether two sizes, perhaps of different curves, are within the noise of each other. */
bool choice_tied(const struct pooled *a, const struct pooled *b);

#endif
