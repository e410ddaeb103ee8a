#include "coordinator/analysis/output_rows.h"

#include <inttypes.h>
#include <math.h>

#include "coordinator/analysis/dependence.h"

/* The worst of many rows is further off than the one or few that noise is measured on. */
static const double NOISE_MARGIN = 6;

/* Quantisation may leave a small batch unchanged and a larger one not. A dependence above this is
 * by design only if the smallest batch has it too. */
static const double SLIGHT_DEPENDENCE = 0.1;

static double error_of_batch(const struct output_rows *rows, const struct dtype *precision) {
    const struct row *alone = rows->of[CHECK_ALONE];
    return difference_of(rows->of[CHECK_BATCH], alone, spread_scale(spread_of(alone), precision))
        .error;
}

static void add_traits(const struct point *point, struct rows_reference *reference) {
    const struct dtype *precision = reference->attributes->precision;
    struct rows all = rows_read(&point->output_rows);
    for (size_t i = 0; i < all.outputs.count; i++) {
        const struct output_rows *rows = &all.outputs.at[i];
        struct output_traits *traits = &reference->traits[i];
        double error = error_of_batch(rows, precision);
        traits->noise = fmax(traits->noise, dependence_on_chance(rows, precision));
        if (dependence_on_batch(rows, precision) && error > precision->resolution * 100)
            traits->dependence = fmax(traits->dependence, error);
        else if (rows->of[CHECK_BATCH][1].count && error <= precision->resolution * 10 &&
                 (!traits->independent || point->batch < traits->independent))
            traits->independent = point->batch;
    }
    free(all.outputs.at);
}

struct rows_reference rows_reference_of(const struct curve *curve,
                                        const struct curve_attributes *attributes) {
    struct rows_reference reference = {.curve = curve, .attributes = attributes};
    const struct point *smallest = NULL;
    for (size_t i = 0; i < curve->points.count; i++) {
        const struct point *point = curve->points.at[i];
        if (!point->output_rows.count || point->role == ROLE_SURPLUS)
            continue;
        add_traits(point, &reference);
        smallest = verdict_prefers(point, smallest) ? point : smallest;
    }
    if (smallest)
        reference.alone = rows_read(&smallest->output_rows);
    return reference;
}

void rows_reference_free(struct rows_reference *reference) {
    free(reference->alone.outputs.at);
}

/* One output of one point, while it is judged. */
struct judging {
    const struct point *point;
    const struct output_rows *rows;
    const struct tolerance *tolerance;
    const struct dtype *precision; /* the less precise of the two that are compared */
    double widened;                /* a limit that the reference's own behaviour calls for, or 0 */
    const struct rows_reference *against; /* NULL for the point's own probe */
    bool names_output;                    /* the model has several */
    struct verdict *verdict;
};

/* Writes "output 2" or "the output", and the rest, unless the text holds a reason already. */
PRINTF_LIKE(3)
static bool say(const struct judging *judging, struct text *text, const char *format, ...) {
    if (text->length)
        return false;
    if (judging->names_output)
        text_addf(text, "output %" PRId64 " ", judging->rows->output);
    else
        text_add(text, "the output ");
    TEXT_ADD_ARGUMENTS(text, format);
    return true;
}

#define say_wrong(judging, ...) say(judging, &(judging)->verdict->wrong, __VA_ARGS__)
#define say_unchecked(judging, ...) say(judging, &(judging)->verdict->unchecked, __VA_ARGS__)

static bool is_default(const struct tolerance *tolerance) {
    return isnan(tolerance->error) && isnan(tolerance->atol) && isnan(tolerance->rtol);
}

static double limit_of(const struct judging *judging) {
    double given = judging->tolerance->error;
    return isnan(given) ? fmax(judging->precision->tolerance, judging->widened) : given;
}

static bool is_zero(const struct row *row) {
    for (int64_t i = 0; i < row->count; i++)
        if (row->values[i] != 0)
            return false;
    return row->count > 0;
}

static void say_row_differs(const struct judging *judging, const struct row *found,
                            const struct row *expected, double amount, double limit) {
    struct text *wrong = &judging->verdict->wrong;
    if (!say_wrong(judging, "%s",
                   found->size != expected->size ? "has another size than"
                   : row_has_nan(found)          ? "has NaN, unlike"
                   : is_zero(found)              ? "is zero, unlike"
                                                 : "differs from"))
        return;
    text_add(wrong, expected->call == CHECK_ALONE ? " the same item run alone" : " the same batch");
    if (judging->against) {
        const char *dtype = judging->against->attributes->axes[VARIANT_DTYPE];
        text_addf(wrong, " on %s%s%s", judging->against->curve->backend, *dtype ? " " : "", dtype);
    }
    if (found->call == CHECK_BATCH)
        text_addf(wrong, ", in row %" PRId64, found->position);
    if (isfinite(amount))
        text_addf(wrong,
                  ": its error is %.3g (limit %.3g); if that is expected, raise `tolerance`%s",
                  amount, limit, found->given ? "" : ", or give real `inputs`");
}

/* The rule for `atol` and `rtol`, in which every value counts. */
static void compare_values(const struct judging *judging, const struct row *found,
                           const struct row *expected) {
    const struct tolerance *tolerance = judging->tolerance;
    double rtol = isnan(tolerance->rtol) ? limit_of(judging) : tolerance->rtol;
    double atol = isnan(tolerance->atol) ? limit_of(judging) * spread_of(expected).magnitude
                                         : tolerance->atol;
    for (size_t item = 0; item < CHECK_ITEMS; item++) {
        for (int64_t i = 0; i < found[item].count && i < expected[item].count; i++) {
            double value = expected[item].values[i], limit = atol + rtol * fabs(value);
            double difference = difference_of_values(found[item].values[i], value);
            if (difference > limit)
                say_row_differs(judging, &found[item], &expected[item], difference, limit);
        }
    }
}

static void compare(const struct judging *judging, const struct row *found,
                    const struct row *expected) {
    struct verdict *verdict = judging->verdict;
    struct difference worst =
        difference_of(found, expected, spread_scale(spread_of(expected), judging->precision));
    verdict->error = fmax(verdict->error, isinf(worst.error) ? NAN : worst.error);
    verdict->discrepancy = fmax(verdict->discrepancy, worst.largest);
    bool by_value = !isnan(judging->tolerance->atol) || !isnan(judging->tolerance->rtol);
    if (by_value && isfinite(worst.error))
        compare_values(judging, found, expected);
    else if (worst.error > limit_of(judging))
        say_row_differs(judging, &found[worst.item], &expected[worst.item], worst.error,
                        limit_of(judging));
}

/* Items may differ by less than the limit, as noise images do, and must still not come out alike.
 */
static void check_not_constant(const struct judging *judging, const struct row *found,
                               const struct row *expected) {
    struct row same_items[CHECK_ITEMS] = {0};
    for (size_t item = 0; item < CHECK_ITEMS; item++)
        if (found[item].count)
            same_items[item] = expected[item];
    struct spread wanted = spread_of(same_items);
    if (!is_default(judging->tolerance) || !isfinite(wanted.between_items) ||
        !(spread_of(found).between_items < 1e-3 * wanted.between_items))
        return;
    if (spread_tells_items_apart(wanted, judging->precision))
        say_wrong(judging, "is the same for items that should differ; if the inputs are too much "
                           "alike, give real ones in `inputs`");
    else if (found->call == CHECK_ALONE && spread_tells_items_apart(wanted, dtype_of_curve("", "")))
        say_unchecked(judging,
                      "differs between the items by less than %s resolves; give real "
                      "ones in `inputs`",
                      judging->precision->name);
}

static void check_order(const struct judging *judging) {
    const struct row *batch = judging->rows->of[CHECK_BATCH];
    size_t item = difference_find_swap(batch, judging->rows->of[CHECK_ALONE], judging->precision);
    if (item < CHECK_ITEMS && is_default(judging->tolerance))
        say_wrong(judging,
                  "has another item's values in row %" PRId64 "; if the batch is not on "
                  "the axis that was swept, set `batch_dim`",
                  batch[item].position);
}

/* Noise that hides all else still does not make a long row zero. */
static void check_not_zero(const struct judging *judging, const struct row *found,
                           const struct row *expected) {
    for (size_t item = 0; item < CHECK_ITEMS; item++) {
        int64_t nonzero = 0;
        for (int64_t i = 0; i < expected[item].count; i++)
            nonzero += expected[item].values[i] != 0;
        if (nonzero >= MANY_VALUES && nonzero == expected[item].count && is_zero(&found[item]))
            say_row_differs(judging, &found[item], &expected[item], NAN, NAN);
    }
}

/* Whether the output is too random to compare. If it is only a little, the limit is widened. */
static bool is_random(struct judging *judging, const struct output_traits *traits) {
    double needed = NOISE_MARGIN * traits->noise;
    if (needed <= fmax(limit_of(judging), judging->precision->tolerance))
        return false;
    judging->widened = fmax(judging->widened, needed);
    return needed > MAX_DERIVED_LIMIT || !is_default(judging->tolerance);
}

/* Compares the point's batch with its own items alone. Returns whether the rest of the batch
 * explains a difference. */
static bool judge_batch(struct judging judging, const struct output_traits *traits) {
    const struct output_rows *rows = judging.rows;
    const struct row *batch = rows->of[CHECK_BATCH], *alone = rows->of[CHECK_ALONE];
    if (rows->fit == FIT_MISSING)
        say_wrong(&judging, "has %" PRId64 " rows for %" PRId64 " items", batch->size,
                  batch->batch);
    if (rows->fit >= FIT_MISSING || !batch->batch)
        return false;
    if (is_random(&judging, traits)) {
        check_not_zero(&judging, batch, alone);
        return false;
    }
    if (rows->fit == FIT_WHOLE) {
        if (dependence_on_position(rows, judging.precision) > limit_of(&judging))
            say_wrong(&judging, "has no row for each item, and changes with their order; if the "
                                "batch is not on the axis that was swept, set `batch_dim`");
        return false;
    }
    double error = error_of_batch(rows, judging.precision);
    bool began_late = traits->independent && traits->independent < judging.point->batch;
    bool depends = dependence_on_batch(rows, judging.precision) &&
                   (!began_late || error <= SLIGHT_DEPENDENCE || rows->fit == FIT_PADDED);
    check_order(&judging);
    if (!depends) {
        compare(&judging, batch, alone);
    } else if (error <= MAX_DERIVED_LIMIT) {
        /* The error is worth storing, but only a limit that the user set on it can reject it. */
        struct judging slight = judging;
        slight.tolerance = &(struct tolerance){false, judging.tolerance->error, NAN, NAN};
        slight.widened = MAX_DERIVED_LIMIT;
        compare(&slight, batch, alone);
    }
    check_not_constant(&judging, batch, alone);
    return depends;
}

/* The reference's point with the same batch and the same items, if it has one. */
static void compare_same_batch(const struct judging *judging, const struct output_rows *alone) {
    const struct curve *curve = judging->against->curve;
    const struct point *same = NULL;
    for (size_t i = 0; i < curve->points.count; i++) {
        const struct point *point = curve->points.at[i];
        if (point->batch == judging->point->batch && point->output_rows.count &&
            point->role != ROLE_SURPLUS && verdict_prefers(point, same))
            same = point;
    }
    struct rows all = rows_read(same ? &same->output_rows : &(struct series){0});
    const struct output_rows *rows = rows_find(&all, alone->output);
    const struct row *found = judging->rows->of[CHECK_BATCH];
    bool comparable = rows != NULL;
    for (size_t item = 0; comparable && item < CHECK_ITEMS; item++)
        comparable = rows->of[CHECK_BATCH][item].batch == found[item].batch &&
                     rows->of[CHECK_BATCH][item].size == found[item].size;
    if (comparable)
        compare(judging, found, rows->of[CHECK_BATCH]);
    free(all.outputs.at);
}

/* The reference's rows alone, without those that rightly have another size than the point's: a
 * detector finds a few boxes more or fewer in another precision, and rows from batches of copies
 * are comparable only if read alike. */
static void comparable_rows(const struct row *own, const struct row *reference, struct row *rows) {
    bool data_decides = false;
    for (size_t item = 0; item < CHECK_ITEMS; item++)
        data_decides |= reference[item].batch && reference[item].size != reference->size;
    for (size_t item = 0; item < CHECK_ITEMS; item++) {
        double ratio = (double)own[item].size / (double)reference[item].size;
        bool excused = own->batch != reference->batch || (data_decides && fabs(log2(ratio)) <= 1);
        rows[item] =
            own[item].size != reference[item].size && excused ? (struct row){0} : reference[item];
    }
}

static void check_not_nan(const struct judging *judging, const struct row *reference) {
    for (const struct row *row = reference; row < reference + CHECK_ITEMS; row++)
        if (row_has_nan(row) && row->given)
            say_wrong(judging, "is not finite: it has NaN for the given inputs; if that is "
                               "expected, set `tolerance` to false");
        else if (row_has_nan(row))
            say_unchecked(judging, "has NaN for the generated inputs; give real ones in `inputs`, "
                                   "or set `tolerance` to false");
}

static void judge_against(struct judging judging, const struct output_rows *reference,
                          const struct output_traits *traits, bool depends) {
    const struct row *alone = judging.rows->of[CHECK_ALONE], *batch = judging.rows->of[CHECK_BATCH];
    struct row expected[CHECK_ITEMS];
    comparable_rows(alone, reference->of[CHECK_ALONE], expected);
    check_not_nan(&judging, expected);
    bool too_random = is_random(&judging, traits);
    if (too_random || judging.widened)
        say_unchecked(&judging, "changes from call to call, as with a random operator");
    if (too_random) {
        check_not_zero(&judging, alone, expected);
        return;
    }
    bool alone_is_moot = traits->dependence > MAX_DERIVED_LIMIT &&
                         spread_of(expected).between_items <
                             0.01 * spread_of(batch->count ? batch : alone).magnitude;
    if (!alone_is_moot) {
        /* Where the rest of a batch can tip the rounding of quantised values, so can a backend. */
        judging.widened = fmax(judging.widened, fmin(2 * traits->dependence, MAX_DERIVED_LIMIT));
        compare(&judging, alone, expected);
        check_not_constant(&judging, alone, expected);
    }
    if (depends && traits->dependence > 0)
        compare_same_batch(&judging, reference);
    else if (judging.rows->fit <= FIT_PADDED)
        compare(&judging, batch, expected);
}

void rows_judge(const struct point *point, const struct rows_reference *own,
                const struct rows_reference *reference, const struct tolerance *tolerance,
                struct verdict *verdict) {
    const struct dtype *precision = own->attributes->precision,
                       *other = reference->attributes->precision;
    struct rows all = rows_read(&point->output_rows);
    bool has_rows = false, has_two_items = false, has_signal = false;
    for (size_t i = 0; i < all.outputs.count; i++) {
        const struct output_rows *rows = &all.outputs.at[i];
        struct judging judging = {point,
                                  rows,
                                  tolerance,
                                  precision,
                                  .verdict = verdict,
                                  .names_output = all.outputs.count > 1};
        bool depends = judge_batch(judging, &own->traits[i]);
        judging.against = reference;
        judging.precision = other->tolerance > precision->tolerance ? other : precision;
        if (i < reference->alone.outputs.count)
            judge_against(judging, &reference->alone.outputs.at[i], &reference->traits[i], depends);
        has_rows |= rows->fit <= FIT_PADDED && rows->of[CHECK_ALONE]->count;
        has_signal |=
            spread_of(rows->of[CHECK_ALONE]).magnitude > 0 || own->traits[i].dependence > 0;
        has_two_items |= rows->of[CHECK_ALONE][1].batch || !rows->of[CHECK_BATCH]->batch;
    }
    if (all.outputs.count < reference->alone.outputs.count && !verdict->wrong.length)
        text_addf(&verdict->wrong, "it has fewer outputs than on %s", reference->curve->backend);
    if (!verdict->unchecked.length && !has_rows)
        text_add(&verdict->unchecked, "no output has a row of numbers for each item");
    if (!verdict->unchecked.length && !has_signal)
        text_add(&verdict->unchecked, "every value that was read is zero or infinite; give other "
                                      "inputs in `inputs`");
    if (!verdict->unchecked.length && !has_two_items)
        text_add(&verdict->unchecked, "the inputs hold one item, so rows that are mixed up would "
                                      "not show; give more in `inputs`");
    free(all.outputs.at);
}
