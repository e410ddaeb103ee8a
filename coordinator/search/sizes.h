/* The batch sizes that a curve may try. */
#ifndef BATCHSWEEP_SEARCH_SIZES_H
#define BATCHSWEEP_SEARCH_SIZES_H

#include "coordinator/search/plan.h"

/* The next size after `batch`, which is 0 for the first. Returns 0 past the last. */
int64_t sizes_after(const struct search_settings *settings, int64_t batch);

/* The same, but of the listed sizes within a doubling it gives the largest. */
int64_t sizes_doubled(const struct search_settings *settings, int64_t batch);

/* The middle one of the sizes strictly between two; 0 if there is none. */
int64_t sizes_between(const struct search_settings *settings, int64_t low, int64_t high);

#endif
