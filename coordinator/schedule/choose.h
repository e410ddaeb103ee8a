/* Picks the next task for a free worker, and its gang, by the rules at the top of schedule.c. */
#ifndef BATCHSWEEP_SCHEDULE_CHOOSE_H
#define BATCHSWEEP_SCHEDULE_CHOOSE_H

#include "common/util/map.h"
#include "coordinator/schedule/curve_state.h"

/* Returns a reservation that is not yet queued, or NULL. `traced` remembers which declined tasks
 * the trace has named, and stays empty without a trace. */
struct reservation *choose_task(const struct curve_set *curves, const struct worker *worker,
                                double now, struct map *traced);

/* Returns false if no gang can be formed around the worker. Unless `insist`, it takes no member of
 * another gang, and fails if the gang would fit on one host but not on this worker's. */
bool choose_gang(const struct curve_state *curve, const struct worker *worker, bool insist,
                 struct ranks *members);

#endif
