/* Ranks the curves that compete for a row. While noise leaves their order in doubt, each measures
 * its recommended batch once more, one after another on one device. common/records/contest.h
 * judges the pairs. */
#ifndef BATCHSWEEP_SWEEP_TURNS_H
#define BATCHSWEEP_SWEEP_TURNS_H

#include "coordinator/sweep/event_loop.h"

void turns_take(struct event_loop *loop, const struct plan *plan, struct error *error);

#endif
