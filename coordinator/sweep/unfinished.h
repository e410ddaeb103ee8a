/* The curves that a run could not finish for want of devices. */
#ifndef BATCHSWEEP_SWEEP_UNFINISHED_H
#define BATCHSWEEP_SWEEP_UNFINISHED_H

#include "coordinator/analysis/current.h"
#include "coordinator/sweep/plan.h"
#include "coordinator/sweep/recorder.h"

/* After measuring: warns of the plan's curves that are still open. If workers were lost, a restart
 * may finish them, so the error is set. A restart would not help with a slow device. */
void unfinished_explain(const struct plan *plan, struct error *error);

/* Finds the curves that the spec asks for and an earlier run left unfinished, but that are not in
 * the plan, as after a requeue onto another type of GPU. It marks them as stranded, warns of them
 * and says so in the run's message. */
void unfinished_find_stranded(const struct plan *plan, struct recorder *recorder,
                              struct curves *stranded);

#endif
