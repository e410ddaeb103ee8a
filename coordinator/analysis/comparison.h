/* The tests that one output's rows must pass, and the messages for those that fail. Each takes two
 * lists of CHECK_ITEMS rows, and records what it finds in the verdict. One that returns a bool
 * says whether the rows passed. */
#ifndef BATCHSWEEP_ANALYSIS_COMPARISON_H
#define BATCHSWEEP_ANALYSIS_COMPARISON_H

#include "common/outputs/difference.h"
#include "coordinator/analysis/verdict.h"

/* All pointers are borrowed. */
struct row_comparison {
    const struct output_rows *rows; /* the point's */
    const struct tolerance *tolerance;
    const struct dtype *precision; /* the less precise of the two that are compared */
    double widened;                /* a limit that the reference's own behaviour calls for, or 0 */
    const char *against; /* the reference, as in "onnx-cpu fp32"; NULL for the point's own probe */
    bool names_output;   /* the model has several */
    struct verdict *verdict;
};

double comparison_limit(const struct row_comparison *comparison);

/* The error must be within the limit. This one also raises the verdict's measured errors. */
void comparison_check_error(const struct row_comparison *comparison, const struct row *found,
                            const struct row *expected);

/* Items may differ by less than the limit, as noise images do, but must not come out alike. */
bool comparison_check_not_constant(const struct row_comparison *comparison, const struct row *found,
                                   const struct row *expected);

/* The point is unchecked if its rounding hides all that tells the items apart. */
void comparison_check_items_apart(const struct row_comparison *comparison, const struct row *found,
                                  const struct row *expected);

/* For a random output: no row may be zero, unless chance can make it so. */
void comparison_check_not_zero(const struct row_comparison *comparison, const struct row *found,
                               const struct row *expected);

/* No row of the point's batch may hold what another item gives alone. */
bool comparison_check_order(const struct row_comparison *comparison);

/* Writes "output 2" or "the output", and the rest. False if the text holds a reason already. */
bool comparison_say(const struct row_comparison *comparison, struct text *text, const char *format,
                    ...) PRINTF_LIKE(3);

#define comparison_wrong(self, ...) comparison_say(self, &(self)->verdict->wrong, __VA_ARGS__)
#define comparison_unchecked(self, ...)                                                            \
    comparison_say(self, &(self)->verdict->unchecked, __VA_ARGS__)

#endif
