/* Decides whether to retry a failed task, and when to retire a worker. The fault may be the model's
 * or the worker's, and only a try on another worker can tell which. */
#ifndef BATCHSWEEP_SCHEDULE_RETRY_H
#define BATCHSWEEP_SCHEDULE_RETRY_H

#include "coordinator/schedule/curve_state.h"

/* Records a failed try. Returns the rank to retry on, or ANY_RANK if the failure is final. */
int retry_choose(struct reservation *reservation, const struct point *failure);

/* Counts the task's failed tries against their workers, and lists those that must be retired. */
void retry_note_success(const struct reservation *reservation, struct ranks *retiring);

#endif
