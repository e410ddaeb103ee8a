/* A run that is one part of a sweep: how it begins and ends. See store/parts.h. */
#ifndef BATCHSWEEP_SWEEP_PART_H
#define BATCHSWEEP_SWEEP_PART_H

#include "coordinator/sweep/plan.h"
#include "coordinator/sweep/recorder.h"

/* Takes from the plan what another live part is measuring, and outside Slurm is bad input if that
 * is all of it. Then opens a new part of the output for the recorder, with all that is stored of
 * the rest. */
bool part_open(const char *output, struct plan *plan, struct recorder *recorder,
               struct error *error);

/* After the recorder is closed: writes every part's results so far into the output. */
bool part_gather(const char *output, struct error *error);

#endif
