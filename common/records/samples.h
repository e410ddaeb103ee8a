/* What searches and reports need of a point's samples. Each answer comes from the point's summary
 * (POINT_SUMMARY_FIELDS) if it can. Otherwise the samples are read, and the answer is added to the
 * summary, which is a cache: these functions may write to it even through a const pointer. */
#ifndef BATCHSWEEP_RECORDS_SAMPLES_H
#define BATCHSWEEP_RECORDS_SAMPLES_H

#include "common/records/records.h"

/* Fills in what depends on this point's samples alone, which must not change afterwards. */
void samples_summarize(struct point *point);

/* The time in a point's samples, warm-up included. */
double point_sampling_ms(const struct point *point);

/* The sample at an index below samples.count; NAN if it cannot be read. */
double samples_at(const struct point *point, size_t index);

/* How many samples are stored from kept_first on. The next two look at only these. */
int64_t samples_tail_count(const struct point *point);

/* How many are over the budget, which may be NAN. All are, if they cannot be read. */
int64_t samples_overruns(const struct point *point, double budget_ms);

/* The percentiles of several points together. False, with nothing set, if they cannot be read. */
bool samples_pool(const struct point *const *points, size_t count, double *p50_ms, double *p99_ms);

#endif
