/* Picks the next task for a free worker, by the rules at the top of schedule.c. */
#ifndef BATCHSWEEP_SCHEDULE_CHOOSE_H
#define BATCHSWEEP_SCHEDULE_CHOOSE_H

#include "common/util/map.h"
#include "coordinator/schedule/curve_state.h"

/* Returns a reservation that is not yet queued, or NULL. `traced` remembers which declined tasks
 * the trace has named, and stays empty without a trace. */
struct reservation *choose_task(const struct curve_set *curves, const struct worker *worker,
                                double now, struct map *traced);

#endif
