/* What the two forms of the output check share: their result, and the choice of a reference point.
 */
#ifndef BATCHSWEEP_ANALYSIS_VERDICT_H
#define BATCHSWEEP_ANALYSIS_VERDICT_H

#include "common/records/records.h"
#include "common/records/tolerance.h"

/* Start from {NAN, NAN}, and free both texts. Each text keeps its first reason. */
struct verdict {
    double error, discrepancy;
    bool dependent; /* the rest of the batch explains a difference */
    struct text wrong, unchecked;
};

/* The order in which a curve's points are taken as its reference: the smallest batch first. */
static inline bool verdict_prefers(const struct point *a, const struct point *b) {
    if (!b || a->batch != b->batch)
        return !b || a->batch < b->batch;
    return a->stage != b->stage ? a->stage < b->stage : strcmp(a->id, b->id) < 0;
}

#endif
