/* Runs the same small model on every device before the sweep. A device that fails, or is slower
 * than its peers, twice in a row is kept out of its class's curves. */
#ifndef BATCHSWEEP_SWEEP_CANARY_H
#define BATCHSWEEP_SWEEP_CANARY_H

#include "coordinator/sweep/event_loop.h"

/* Tests the classes that have something to measure in the plan, or all if the spec has no model. */
void canary_test_devices(struct event_loop *loop, const struct plan *plan, struct error *error);

#endif
