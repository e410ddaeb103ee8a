/* What a result file shows of whether a server can join a model's requests along the first axis. */
#ifndef BATCHSWEEP_CAPACITY_BATCH_AXIS_H
#define BATCHSWEEP_CAPACITY_BATCH_AXIS_H

#include "common/records/records.h"

/* Why it may not, as in "an output has no batch axis"; else NULL. Only the model's file is sure. */
const char *batch_axis_doubt(const struct curve *curve);

#endif
