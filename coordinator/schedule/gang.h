/* Picks the workers for a task. */
#ifndef BATCHSWEEP_SCHEDULE_GANG_H
#define BATCHSWEEP_SCHEDULE_GANG_H

#include "coordinator/schedule/curve_state.h"

/* Returns false if no gang can be formed around the worker. Unless `insist`, it takes no member of
 * another gang, and fails if the gang would fit on one host but not on this worker's. */
bool gang_gather(const struct curve_state *curve, const struct worker *worker, bool insist,
                 struct ranks *members);

#endif
