/* Whether a fault at a larger size may have kept a curve's recommendation small. */
#ifndef BATCHSWEEP_ANALYSIS_LIMIT_H
#define BATCHSWEEP_ANALYSIS_LIMIT_H

#include "common/records/recommend.h"

/* The smallest size above the recommended one that was wrong, crashed, timed out or failed. NULL if
 * there is none, or if the budget or a long plateau ruled that size out anyway. */
const struct point *limit_find(const struct curve *curve,
                               const struct recommendation *recommendation, struct budget budget);

/* For a point that limit_find gave: what happened, as in "crashed", and the same with the cause and
 * what to do, which the caller frees. */
const char *limit_verb(const struct point *fault);
char *limit_explain(const struct curve *curve, const struct point *fault);

#endif
