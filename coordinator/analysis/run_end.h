/* When a run ended, even if it was killed. */
#ifndef BATCHSWEEP_ANALYSIS_RUN_END_H
#define BATCHSWEEP_ANALYSIS_RUN_END_H

#include "coordinator/store/results.h"

/* In Unix seconds. For a run that recorded no end, it is the end of its last point. */
double run_end(const struct results *results, const struct run *run);

#endif
