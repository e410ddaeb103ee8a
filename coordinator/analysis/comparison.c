#include "coordinator/analysis/comparison.h"

#include <inttypes.h>
#include <math.h>

bool comparison_say(const struct row_comparison *comparison, struct text *text, const char *format,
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

double comparison_limit(const struct row_comparison *comparison) {
    double given = comparison->tolerance->error;
    return isnan(given) ? fmax(comparison->precision->tolerance, comparison->widened) : given;
}

static bool is_zero(const struct row *row) {
    for (int64_t i = 0; i < row->count; i++)
        if (row->values[i] != 0)
            return false;
    return row->count > 0;
}

static void say_row_differs(const struct row_comparison *comparison, const struct row *found,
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
    if (is_zero(found) && found->call == CHECK_BATCH)
        text_add(wrong, "; the model or the backend loses items at this size");
    else if (isfinite(amount))
        text_addf(wrong,
                  ": its error is %.3g (limit %.3g); if that is expected, raise `tolerance`%s",
                  amount, limit, found->given ? "" : ", or give real `inputs`");
}

/* The rule for `atol` and `rtol`, in which every value counts. */
static void compare_values(const struct row_comparison *comparison, const struct row *found,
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

void comparison_check_error(const struct row_comparison *comparison, const struct row *found,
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

/* A user whose limit lets a constant pass wants no other rule on the values either. */
static bool accepts_anything(const struct row_comparison *comparison, const struct row *expected) {
    const struct tolerance *tolerance = comparison->tolerance;
    return tolerance->error >= 1 || tolerance->rtol >= 1 ||
           tolerance->atol >= spread_of(expected).magnitude;
}

bool comparison_check_not_constant(const struct row_comparison *comparison, const struct row *found,
                                   const struct row *expected) {
    struct row same_items[CHECK_ITEMS] = {0};
    for (size_t item = 0; item < CHECK_ITEMS; item++)
        if (found[item].count)
            same_items[item] = expected[item];
    struct spread wanted = spread_of(same_items);
    /* In a batch, normalising over many items may rightly bring them much closer together. */
    double least = wanted.between_items * (found->call == CHECK_ALONE ? 0.1 : 1e-3);
    if (accepts_anything(comparison, expected) || !isfinite(least) ||
        !spread_tells_items_apart(wanted, comparison->precision) ||
        spread_of(found).between_items >= least)
        return true;
    comparison_wrong(comparison, "is the same for items that should differ; if the inputs are too "
                                 "much alike, give real ones in `inputs`");
    return false;
}

void comparison_check_items_apart(const struct row_comparison *comparison, const struct row *found,
                                  const struct row *expected) {
    struct spread wanted = spread_of(expected);
    double scale = spread_scale(wanted, comparison->precision);
    if (spread_tells_items_apart(wanted, dtype_of_curve("", "")) &&
        !accepts_anything(comparison, expected) &&
        difference_of(found, expected, scale).error * scale >= wanted.between_items / 2 &&
        wanted.between_items < scale * comparison->precision->tolerance / 10)
        comparison_unchecked(comparison,
                             "differs too little between the items for %s to show it; "
                             "give real ones in `inputs`",
                             comparison->precision->name);
}

bool comparison_check_order(const struct row_comparison *comparison) {
    const struct row *batch = comparison->rows->of[CHECK_BATCH],
                     *alone = comparison->rows->of[CHECK_ALONE];
    size_t item = difference_find_swap(batch, alone, comparison->precision);
    if (item == CHECK_ITEMS || accepts_anything(comparison, alone))
        return true;
    comparison_wrong(comparison,
                     "has another item's values in row %" PRId64 "; if the batch is not "
                     "on the axis that was swept, set `batch_dim`",
                     batch[item].position);
    return false;
}

void comparison_check_not_zero(const struct row_comparison *comparison, const struct row *found,
                               const struct row *expected) {
    double values = 1, zeros = 1; /* one of each is assumed, since few values prove little */
    for (const struct row *row = expected; row < expected + CHECK_ITEMS; row++) {
        values += (double)row->count;
        for (int64_t i = 0; i < row->count; i++)
            zeros += row->values[i] == 0;
    }
    for (size_t item = 0; item < CHECK_ITEMS; item++)
        if (is_zero(&found[item]) && !is_zero(&expected[item]) &&
            pow(zeros / values, (double)found[item].count) < 1e-5)
            say_row_differs(comparison, &found[item], &expected[item], NAN, NAN);
}
