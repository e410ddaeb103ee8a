/* The output check of points that have only the outputs of their first and last item: those of a
 * probe without `check_items`, and those that an earlier release stored. */
#ifndef BATCHSWEEP_ANALYSIS_OUTPUT_ENDS_H
#define BATCHSWEEP_ANALYSIS_OUTPUT_ENDS_H

#include "coordinator/analysis/attributes.h"
#include "coordinator/analysis/verdict.h"

enum batch_end {
    END_FIRST,
    END_LAST,
    END_COUNT
};

/* A curve as a reference: for each end, its smallest batch with finite outputs, or NULL. Start from
 * {curve, attributes}, both of which it borrows. */
struct ends_reference {
    const struct curve *curve;
    const struct curve_attributes *attributes;
    const struct point *points[END_COUNT];
    struct series outputs[END_COUNT];
};

/* Takes in the curve's points from index `first` on. Returns whether the reference has changed. */
bool ends_reference_extend(struct ends_reference *reference, size_t first);
void ends_reference_free(struct ends_reference *reference);

/* Compares a point of the curve `own`, whose ends are loaded, with `other`, which may be `own`. */
void ends_compare(const struct point *point, const struct ends_reference *own,
                  const struct ends_reference *other, const struct tolerance *tolerance,
                  struct verdict *verdict);

#endif
