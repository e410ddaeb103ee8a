/* Where a curve starts. Some models refuse the smallest sizes, as batch normalization without
 * running statistics refuses one item, so a failure there does not end the curve at once. */
#ifndef BATCHSWEEP_SEARCH_FIRST_SIZE_H
#define BATCHSWEEP_SEARCH_FIRST_SIZE_H

#include "coordinator/search/strategy.h"

/* The size at which the strategy should start; the failures below it then count. Returns 0 after
 * asking for a size that it needs to know. If no size runs, the start is the smallest size, whose
 * failure ends the curve, and the other tries stay surplus. */
int64_t first_size_find(struct search *search);

#endif
