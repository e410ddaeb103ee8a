/* Measures one point on a gang whose probes are loaded. */
#ifndef BATCHSWEEP_WORKER_MEASURE_H
#define BATCHSWEEP_WORKER_MEASURE_H

#include "worker/gang.h"

/* Prepares point->batch, samples until the stop strategy has enough, and fetches the outputs.
 * Returns NULL, or a failure as gang_call does. A point that is cancelled between two blocks of
 * samples leaves the probes loaded, and has no samples_kept. */
const struct reply *measure_point(struct gang *gang, const struct strategy_choice *strategy,
                                  const struct goal *goal, struct point *point);

#endif
