/* Finds the stored curve that a planned one can continue, or that it replaces. */
#ifndef BATCHSWEEP_SWEEP_STORED_CURVES_H
#define BATCHSWEEP_SWEEP_STORED_CURVES_H

#include "coordinator/analysis/current.h"
#include "coordinator/sweep/plan.h"

/* An index of the results' curves, which it borrows. */
struct stored_curves {
    struct map by_name; /* of model, variant, backend and GPU count; to the lists below */
    VEC(struct curves *) lists;
    struct map by_work;   /* of all that but the model's name; to a curve */
    size_t lists_by_work; /* how many are in that map, which is filled when first needed */
};

struct stored_curves stored_curves_index(const struct results *results);
void stored_curves_free(struct stored_curves *stored);

/* The latest curve with the entry's identity and setup, and with these versions unless they are
 * NULL. NULL if there is none. */
struct curve *stored_curves_match(const struct stored_curves *stored, const struct plan *plan,
                                  const struct curve_plan *planned, const char *versions);

/* The latest curve with points that has the same identity, or else differs only by a device class
 * that this job lacks. NULL if there is none. */
const struct curve *stored_curves_nearest(const struct stored_curves *stored,
                                          const struct plan *plan, const struct curve *curve);

/* Another model's name under which the same work has points; NULL if there is none. */
const char *stored_curves_other_name(struct stored_curves *stored, const struct curve *curve);

#endif
