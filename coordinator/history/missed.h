/* Finds the curves that are no longer measured.
 *
 * No calendar says when a curve was due: one class may run weekly and another nightly, and the
 * parts of a night start hours apart. So a curve has missed a night only if its own usual time
 * between nights has passed once more, and some other curve has had one more night. */
#ifndef BATCHSWEEP_HISTORY_MISSED_H
#define BATCHSWEEP_HISTORY_MISSED_H

#include "coordinator/history/history.h"

/* Sets each curve's `missed`, if that is at least TREND_LASTING. The nights are in order. */
void missed_count(struct history *history);

#endif
