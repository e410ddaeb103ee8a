/* Stores the hashes of the converted files that a run measured, by which `export` knows them. */
#ifndef BATCHSWEEP_SWEEP_CONVERSIONS_H
#define BATCHSWEEP_SWEEP_CONVERSIONS_H

#include "coordinator/sweep/heartbeat.h"
#include "coordinator/sweep/plan.h"
#include "coordinator/sweep/recorder.h"

/* Large files take a while, so the heartbeat must be paused. After a signal it begins no further
 * file. A curve whose file cannot be read gets no hash. */
void conversions_hash(const struct plan *plan, struct recorder *recorder,
                      struct heartbeat *heartbeat);

#endif
