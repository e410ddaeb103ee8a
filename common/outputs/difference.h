/* How far rows are from each other. A list of rows has one for each of the CHECK_ITEMS.
 *
 * A row's *error* is the root mean square of its differences from the expected row, over the
 * standard deviation of all expected values. So a constant has an error of about 1 or more, however
 * large or small the values are. Infinities, and the huge negative numbers that mask logits, must
 * be in the same places, and count for nothing else. */
#ifndef BATCHSWEEP_OUTPUTS_DIFFERENCE_H
#define BATCHSWEEP_OUTPUTS_DIFFERENCE_H

#include "common/outputs/rows.h"
#include "common/records/dtype.h"

/* With fewer values than this, rows may be alike by chance. */
enum {
    MANY_VALUES = 8
};

struct spread {
    double overall;       /* the standard deviation of all values */
    double between_items; /* the largest distance between two rows */
    double magnitude;     /* the root mean square of all values */
};

struct spread spread_of(const struct row *rows);

/* What errors are divided by: the spread, and a little for the rounding of values far from zero. */
double spread_scale(struct spread spread, const struct dtype *precision);

/* Whether the items' outputs differ by more than that precision's rounding. */
bool spread_tells_items_apart(struct spread spread, const struct dtype *precision);

/* One value's absolute difference: 0 where NaN is expected, infinite where only one is a number. */
double difference_of_values(double found, double expected);

/* The root mean square of those; infinite if the rows are of outputs of different sizes. */
double difference_of_row(const struct row *found, const struct row *expected);

struct difference {
    double error;   /* of the worst row */
    size_t item;    /* that row's */
    double largest; /* the largest absolute difference of any value */
};

/* Over the items that both lists have. For labels and other whole numbers, which have no near
 * misses, the error is at most the share of them that differ. */
struct difference difference_of(const struct row *found, const struct row *expected, double scale);

/* Of the items that have a bit in `among`, the one that differs most, provided that it differs at
 * least half as much as any item. CHECK_ITEMS if there is none. */
size_t difference_find_large(const struct row *found, const struct row *expected, unsigned among);

/* The item whose row holds another item's expected values; CHECK_ITEMS if there is none. */
size_t difference_find_swap(const struct row *found, const struct row *expected,
                            const struct dtype *precision);

bool row_has_nan(const struct row *row);

#endif
