/* Adds the derived columns that docs/aggregate.md defines, wherever their inputs are loaded. */
#ifndef BATCHSWEEP_AGGREGATE_COMPUTE_FORMULAS_H
#define BATCHSWEEP_AGGREGATE_COMPUTE_FORMULAS_H

#include "coordinator/aggregate/compute/dataset.h"

void formulas_apply(struct dataset *dataset);

/* Whether a ratio reaches a bound, allowing for the rounding of its division. */
static inline bool formulas_reaches(double ratio, double bound) {
    return ratio >= bound * (1 - 1e-12);
}

/* Whether a speedup has a logarithm, and so counts in a geometric mean. */
static inline bool formulas_has_log(double speedup) {
    return speedup > 0 && isfinite(speedup);
}

#endif
