/* Models whose files are replaced during a run. A point counts only for the content that it ran on,
 * so the files are looked at before each result is taken. After a change, the model's running tasks
 * are dropped, and its curves are planned again for the new content. */
#ifndef BATCHSWEEP_SWEEP_REPLACED_H
#define BATCHSWEEP_SWEEP_REPLACED_H

#include "coordinator/sweep/plan.h"
#include "coordinator/sweep/recorder.h"

/* Whether the source's files may have changed. If so, its curves leave the schedule, and get empty
 * compile caches. */
bool replaced_check(const struct plan *plan, struct source *source, struct schedule *schedule,
                    struct recorder *recorder);

/* Between two passes: gives such models new entries, which are not yet in the results. Returns
 * whether there are any. */
bool replaced_plan_again(struct plan *plan);

#endif
