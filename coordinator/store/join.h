/* Joins sets of results that may hold copies of one record, taken at different times. */
#ifndef BATCHSWEEP_STORE_JOIN_H
#define BATCHSWEEP_STORE_JOIN_H

#include "coordinator/store/results.h"

/* Adds `from` and frees it. Of two copies of a record, the newer stays. */
void join_results(struct results *into, struct results *from);

/* The same, but `from` also wins where neither copy looks newer. */
void join_later_results(struct results *into, struct results *from);

/* Whether `whole` has a copy of every run, device, curve and point of `part`. */
bool join_covers(const struct results *whole, const struct results *part);

/* Whether the results say more than `stored`, beyond that a run found nothing to do. */
bool join_has_news(const struct results *results, const struct results *stored);

#endif
