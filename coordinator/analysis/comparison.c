#include "coordinator/analysis/comparison.h"

#include <inttypes.h>
#include <math.h>

bool comparison_say(const struct comparison *comparison, struct text *text, const char *format,
                    ...) {
    if (text->length)
        return false;
    if (comparison->names_output)
        text_addf(text, "output %" PRId64 " ", comparison->rows->output);
    else
        text_add(text, "the output ");
    TEXT_ADD_ARGUMENTS(text, format);
    return true;
}

double comparison_limit(const struct comparison *comparison) {
    double given = comparison->tolerance->error;
    return isnan(given) ? fmax(comparison->precision->tolerance, comparison->widened) : given;
}

static bool is_zero(const struct row *row) {
    for (int64_t i = 0; i < row->count; i++)
        if (row->values[i] != 0)
            return false;
    return row->count > 0;
}

static void say_row_differs(const struct comparison *comparison, const struct row *found,
                            const struct row *expected, double amount, double limit) {
    struct text *wrong = &comparison->verdict->wrong;
    if (!comparison_wrong(comparison, "%s",
                          found->size != expected->size ? "has another size than"
                          : row_has_nan(found)          ? "has NaN, unlike"
                          : is_zero(found)              ? "is zero, unlike"
                                                        : "differs from"))
        return;
    text_add(wrong, expected->call == CHECK_ALONE ? " the same item run alone" : " the same batch");
    if (comparison->against)
        text_addf(wrong, " on %s", comparison->against);
    if (found->call == CHECK_BATCH)
        text_addf(wrong, ", in row %" PRId64, found->position);
    if (isfinite(amount))
        text_addf(wrong,
                  ": its error is %.3g (limit %.3g); if that is expected, raise `tolerance`%s",
                  amount, limit, found->given ? "" : ", or give real `inputs`");
}

/* The rule for `atol` and `rtol`, in which every value counts. */
static void compare_values(const struct comparison *comparison, const struct row *found,
                           const struct row *expected) {
    const struct tolerance *tolerance = comparison->tolerance;
    double rtol = isnan(tolerance->rtol) ? comparison_limit(comparison) : tolerance->rtol;
    double atol = isnan(tolerance->atol)
                      ? comparison_limit(comparison) * spread_of(expected).magnitude
                      : tolerance->atol;
    for (size_t item = 0; item < CHECK_ITEMS; item++) {
        for (int64_t i = 0; i < found[item].count && i < expected[item].count; i++) {
            double value = expected[item].values[i], limit = atol + rtol * fabs(value);
            double difference = difference_of_values(found[item].values[i], value);
            if (difference > limit)
                say_row_differs(comparison, &found[item], &expected[item], difference, limit);
        }
    }
}

void comparison_check_error(const struct comparison *comparison, const struct row *found,
                            const struct row *expected) {
    struct verdict *verdict = comparison->verdict;
    struct difference worst =
        difference_of(found, expected, spread_scale(spread_of(expected), comparison->precision));
    verdict->error = fmax(verdict->error, isinf(worst.error) ? NAN : worst.error);
    verdict->discrepancy = fmax(verdict->discrepancy, worst.largest);
    bool by_value = !isnan(comparison->tolerance->atol) || !isnan(comparison->tolerance->rtol);
    if (by_value && isfinite(worst.error))
        compare_values(comparison, found, expected);
    else if (worst.error > comparison_limit(comparison))
        say_row_differs(comparison, &found[worst.item], &expected[worst.item], worst.error,
                        comparison_limit(comparison));
}

void comparison_check_not_constant(const struct comparison *comparison, const struct row *found,
                                   const struct row *expected) {
    struct row same_items[CHECK_ITEMS] = {0};
    for (size_t item = 0; item < CHECK_ITEMS; item++)
        if (found[item].count)
            same_items[item] = expected[item];
    struct spread wanted = spread_of(same_items);
    if (!tolerance_is_default(comparison->tolerance) || !isfinite(wanted.between_items) ||
        !(spread_of(found).between_items < 1e-3 * wanted.between_items))
        return;
    if (spread_tells_items_apart(wanted, comparison->precision))
        comparison_wrong(comparison,
                         "is the same for items that should differ; if the inputs are too much "
                         "alike, give real ones in `inputs`");
    else if (found->call == CHECK_ALONE && spread_tells_items_apart(wanted, dtype_of_curve("", "")))
        comparison_unchecked(comparison,
                             "differs between the items by less than %s resolves; give real "
                             "ones in `inputs`",
                             comparison->precision->name);
}

void comparison_check_order(const struct comparison *comparison) {
    const struct row *batch = comparison->rows->of[CHECK_BATCH];
    size_t item =
        difference_find_swap(batch, comparison->rows->of[CHECK_ALONE], comparison->precision);
    if (item < CHECK_ITEMS && tolerance_is_default(comparison->tolerance))
        comparison_wrong(comparison,
                         "has another item's values in row %" PRId64 "; if the batch is not on "
                         "the axis that was swept, set `batch_dim`",
                         batch[item].position);
}

void comparison_check_not_zero(const struct comparison *comparison, const struct row *found,
                               const struct row *expected) {
    for (size_t item = 0; item < CHECK_ITEMS; item++) {
        int64_t nonzero = 0;
        for (int64_t i = 0; i < expected[item].count; i++)
            nonzero += expected[item].values[i] != 0;
        if (nonzero >= MANY_VALUES && nonzero == expected[item].count && is_zero(&found[item]))
            say_row_differs(comparison, &found[item], &expected[item], NAN, NAN);
    }
}
