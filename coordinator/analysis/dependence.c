#include "coordinator/analysis/dependence.h"

#include <math.h>

/* Alone, a model that normalises over the batch gives every item the same output. */
static double scale_of(const struct output_rows *rows, const struct dtype *precision) {
    return fmax(spread_scale(spread_of(rows->of[CHECK_ALONE]), precision),
                spread_scale(spread_of(rows->of[CHECK_BATCH]), precision));
}

/* A bit for each item that the call has a row of. */
static unsigned items_of(const struct output_rows *rows, enum check_call call) {
    unsigned items = 0;
    for (size_t item = 0; item < CHECK_ITEMS; item++)
        items |= (unsigned)(rows->of[call][item].count > 0) << item;
    return items;
}

/* The largest difference between the rows of two calls. Labels count in full, since neither
 * repeating nor moving an item should change any. */
static double largest_change(const struct output_rows *rows, enum check_call call,
                             enum check_call before) {
    double largest = 0;
    for (size_t item = 0; item < CHECK_ITEMS; item++)
        if (rows->of[call][item].batch)
            largest =
                fmax(largest, difference_of_row(&rows->of[call][item], &rows->of[before][item]));
    return largest;
}

double dependence_on_chance(const struct output_rows *rows, const struct dtype *precision) {
    return largest_change(rows, CHECK_AGAIN, CHECK_ALONE) /
           spread_scale(spread_of(rows->of[CHECK_ALONE]), precision);
}

double dependence_on_position(const struct output_rows *rows, const struct dtype *precision) {
    if (!items_of(rows, CHECK_MOVED))
        return NAN;
    return fmax(largest_change(rows, CHECK_MOVED, CHECK_BATCH),
                largest_change(rows, CHECK_ODD_COPY, CHECK_COPIES)) /
           scale_of(rows, precision);
}

bool dependence_on_batch(const struct output_rows *rows, const struct dtype *precision) {
    const struct row *alone = rows->of[CHECK_ALONE], *batch = rows->of[CHECK_BATCH];
    size_t item = difference_find_large(batch, alone, items_of(rows, CHECK_COPIES));
    if (item == CHECK_ITEMS)
        return false;
    double scale = scale_of(rows, precision);
    double from_alone = difference_of_row(&batch[item], &alone[item]);
    double from_copies = difference_of_row(&batch[item], &rows->of[CHECK_COPIES][item]);
    /* Outputs that are all alike alone, as after a softmax over the batch, are no measure. */
    bool alike_alone = spread_of(alone).between_items < 0.01 * spread_of(batch).between_items;
    double by_position = dependence_on_position(rows, precision);
    return from_copies > 0 && (alike_alone || from_copies >= from_alone / 2) &&
           by_position <=
               fmax(precision->tolerance, fmin(from_copies / scale, 1) * MAX_DERIVED_LIMIT);
}
