/* The output check of one curve, from stored outputs alone. Everything here is borrowed. */
#ifndef BATCHSWEEP_ANALYSIS_OUTPUTS_H
#define BATCHSWEEP_ANALYSIS_OUTPUTS_H

#include "coordinator/analysis/attributes.h"

enum item {
    ITEM_FIRST,
    ITEM_LAST,
    ITEM_COUNT
};

/* A curve as something to compare with: for each item, the counted point of the smallest batch
 * that has finite outputs for it, or NULL. */
struct reference {
    const struct curve *curve;
    const struct curve_attributes *attributes;
    const struct point *points[ITEM_COUNT];
};

struct reference outputs_reference(const struct curve *curve,
                                   const struct curve_attributes *attributes);

/* Sets or clears `wrong`, with the discrepancy and a message, on each of the curve's points that
 * has outputs. `own` is the curve's own reference; `baseline` may be NULL. */
void outputs_check(struct curve *curve, const struct reference *own,
                   const struct reference *baseline);

#endif
