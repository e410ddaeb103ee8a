/* The output check of points that have rows (common/outputs/rows.h).
 *
 * A point's rows are compared with the same items run alone, first by its own probe and then on the
 * reference curve. Two things excuse a difference, each only if the reference shows it: a random
 * output is unchecked, and an output that depends on the rest of its batch is compared with the
 * same batch instead. docs/output-check.md has the rules. */
#ifndef BATCHSWEEP_ANALYSIS_OUTPUT_ROWS_H
#define BATCHSWEEP_ANALYSIS_OUTPUT_ROWS_H

#include "common/outputs/rows.h"
#include "coordinator/analysis/attributes.h"
#include "coordinator/analysis/verdict.h"

/* What all of a curve's points show of one output. */
struct output_traits {
    double noise;        /* the largest error of an item against itself */
    double dependence;   /* the largest error that the rest of the batch explains; 0 if none */
    int64_t independent; /* the smallest batch above 1 whose rows equal those alone; 0 if none */
    int64_t above_two;   /* the smallest batch above 2; 0 if none */
    bool positional;     /* whether that batch's rows change with the order of its items */
};

struct stored_rows {
    struct rows rows;
    struct series values; /* which the rows borrow */
};

/* A curve as a reference. Start from {curve, attributes}, both of which it borrows. */
struct rows_reference {
    const struct curve *curve;
    const struct curve_attributes *attributes;
    const struct point *smallest;               /* NULL if no point has rows */
    struct stored_rows alone;                   /* that point's */
    struct output_traits traits[CHECK_OUTPUTS]; /* in the order of `alone` */
};

/* Takes in the curve's points from index `first` on. Returns whether that may change the verdicts
 * of the earlier ones. */
bool rows_reference_extend(struct rows_reference *reference, size_t first);
void rows_reference_free(struct rows_reference *reference);

/* Judges a point of the curve `own`, whose rows are loaded. The reference has rows, and may be
 * `own`. */
void rows_judge(const struct point *point, const struct rows_reference *own,
                const struct rows_reference *reference, const struct tolerance *tolerance,
                struct verdict *verdict);

#endif
