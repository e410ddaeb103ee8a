/* Stop strategies: from a point's latencies so far, how many more to take. They keep no state. */
#ifndef BATCHSWEEP_STOP_STOP_H
#define BATCHSWEEP_STOP_STOP_H

#include "common/records/records.h"
#include "common/records/strategy.h"

/* The strategies, as a strategy_list. */
const struct strategy_schema *stop_schema_at(size_t index);

/* Looks at point->batch and point->samples. Returns how many more samples the strategy is sure to
 * use; the worker may take them in smaller blocks, and asks again when it has them all.
 *
 * Returns 0 when there are enough. It has then filled in the point's status (ok, or unstable with
 * FLAG_UNSETTLED), stop_reason, sample counts, latencies, throughput and interval, device_ms if
 * there are device samples, and the times of a generation, whose first_token_samples it needs. */
size_t stop_decide(const struct strategy_choice *choice, const struct goal *goal,
                   struct point *point);

#endif
