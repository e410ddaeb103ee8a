#include "common/outputs/difference.h"

#include <math.h>

static const double FP16_MAX = 65504;

/* Models mask with infinity, with their type's lowest number, or with -1e9. */
static bool is_mask(double value) {
    return value <= -1e9 || value == -FP16_MAX || value >= 1e30;
}

double difference_of_values(double found, double expected) {
    if (isnan(expected))
        return 0;
    if (!is_mask(found) && !is_mask(expected))
        return isnan(found) ? INFINITY : fabs(found - expected);
    bool both_huge = fabs(found) >= FP16_MAX && fabs(expected) >= FP16_MAX;
    return both_huge && (found < 0) == (expected < 0) ? 0 : INFINITY;
}

double difference_of_row(const struct row *found, const struct row *expected) {
    if (found->size != expected->size || found->count != expected->count)
        return INFINITY;
    double squares = 0;
    for (int64_t i = 0; i < found->count; i++)
        squares += pow(difference_of_values(found->values[i], expected->values[i]), 2);
    return found->count ? sqrt(squares / (double)found->count) : 0;
}

struct spread spread_of(const struct row *rows) {
    struct spread spread = {0};
    double count = 0, mean = 0, squares = 0; /* Welford's method, as the mean may be far from 0 */
    for (const struct row *row = rows; row < rows + CHECK_ITEMS; row++) {
        for (int64_t i = 0; i < row->count; i++) {
            if (isnan(row->values[i]) || is_mask(row->values[i]))
                continue;
            double step = row->values[i] - mean;
            mean += step / ++count;
            squares += step * (row->values[i] - mean);
        }
        for (const struct row *other = rows; row->count && other < row; other++)
            if (other->count)
                spread.between_items = fmax(spread.between_items, difference_of_row(row, other));
    }
    spread.overall = sqrt(squares / fmax(count, 1));
    spread.magnitude = hypot(mean, spread.overall);
    return spread;
}

double spread_scale(struct spread spread, const struct dtype *precision) {
    if (spread.overall == 0) /* all that is known is one number */
        return spread.magnitude > 0 ? spread.magnitude : 1e-3;
    return spread.overall + spread.magnitude * precision->resolution / precision->tolerance;
}

bool spread_tells_items_apart(struct spread spread, const struct dtype *precision) {
    return spread.between_items > 2 * precision->resolution * spread.magnitude;
}

static bool is_whole(const struct row *row) {
    for (int64_t i = 0; i < row->count; i++)
        if (row->values[i] != floor(row->values[i]))
            return false;
    return true;
}

struct difference difference_of(const struct row *found, const struct row *expected, double scale) {
    struct difference worst = {0};
    double all = 0, all_differing = 0;
    bool few_labels = true;
    for (size_t item = 0; item < CHECK_ITEMS; item++) {
        const struct row *a = &found[item], *b = &expected[item];
        if (!a->count || !b->count)
            continue;
        double error = difference_of_row(a, b) / scale, differing = 0;
        for (int64_t i = 0; a->count == b->count && i < a->count; i++) {
            double difference = difference_of_values(a->values[i], b->values[i]);
            worst.largest = fmax(worst.largest, isinf(difference) ? 0 : difference);
            differing += difference > 0;
        }
        bool labels = isfinite(error) && is_whole(a) && is_whole(b);
        if (labels && a->count >= MANY_VALUES)
            error = fmin(error, differing / (double)a->count);
        few_labels &= labels && a->count < MANY_VALUES;
        all += (double)a->count;
        all_differing += differing;
        if (error > worst.error) {
            worst.error = error;
            worst.item = item;
        }
    }
    if (few_labels && all > 0)
        worst.error = fmin(worst.error, all_differing / all);
    return worst;
}

size_t difference_find_large(const struct row *found, const struct row *expected, unsigned among) {
    size_t chosen = CHECK_ITEMS;
    double of_all = 0, of_chosen = 0;
    for (size_t item = 0; item < CHECK_ITEMS; item++) {
        double difference =
            found[item].count ? difference_of_row(&found[item], &expected[item]) : 0;
        of_all = fmax(of_all, difference);
        if (among >> item & 1U && difference > of_chosen) {
            chosen = item;
            of_chosen = difference;
        }
    }
    return of_chosen >= of_all / 2 ? chosen : CHECK_ITEMS;
}

size_t difference_find_swap(const struct row *found, const struct row *expected,
                            const struct dtype *precision) {
    double rounding = 4 * precision->resolution * spread_of(expected).magnitude;
    for (size_t item = 0; item < CHECK_ITEMS; item++) {
        const struct row *row = &found[item];
        bool few = row->count < MANY_VALUES;
        if (!row->count || !expected[item].count || (few && is_whole(row)))
            continue;
        double from_own = difference_of_row(row, &expected[item]);
        for (const struct row *other = expected; other < expected + CHECK_ITEMS; other++)
            if (from_own > rounding && !row_has_nan(other) &&
                difference_of_row(row, other) < from_own * (few ? 1e-4 : 0.1))
                return item;
    }
    return CHECK_ITEMS;
}

bool row_has_nan(const struct row *row) {
    for (int64_t i = 0; i < row->count; i++)
        if (isnan(row->values[i]))
            return true;
    return false;
}
