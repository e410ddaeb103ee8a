#include "coordinator/analysis/output_rows.h"

#include <inttypes.h>
#include <math.h>

#include "coordinator/analysis/comparison.h"
#include "coordinator/analysis/dependence.h"

/* The worst of many rows is further off than the one or few that noise is measured on. */
static const double NOISE_MARGIN = 6;

/* Quantisation may leave a small batch unchanged and a larger one not. A dependence above this is
 * by design only if the smallest batch has it too. */
static const double SLIGHT_DEPENDENCE = 0.1;

/* Dynamic quantisation is the coarsest kind: PyTorch's gives MiniLM an error of 0.5. */
static const double DYNAMIC_QUANTISATION_LIMIT = 0.75;

/* A point's rows, with the values that they borrow. */
static struct stored_rows read_rows(const struct point *point) {
    struct stored_rows stored = {.values = series_read(&point->output_rows)};
    stored.rows = rows_read(&stored.values);
    return stored;
}

static void free_rows(struct stored_rows *stored) {
    free(stored->rows.outputs.at);
    free(stored->values.at);
}

static double error_of_batch(const struct output_rows *rows, const struct dtype *precision) {
    const struct row *alone = rows->of[CHECK_ALONE];
    return difference_of(rows->of[CHECK_BATCH], alone, spread_scale(spread_of(alone), precision))
        .error;
}

static void add_traits(const struct point *point, struct rows_reference *reference) {
    const struct dtype *precision = reference->attributes->precision;
    struct stored_rows stored = read_rows(point);
    for (size_t i = 0; i < stored.rows.outputs.count; i++) {
        const struct output_rows *rows = &stored.rows.outputs.at[i];
        struct output_traits *traits = &reference->traits[i];
        double error = error_of_batch(rows, precision);
        traits->noise = fmax(traits->noise, dependence_on_chance(rows, precision));
        bool depends = dependence_on_batch(rows, precision);
        if (depends && error > precision->resolution * 100)
            traits->dependence = fmax(traits->dependence, error);
        else if (rows->of[CHECK_BATCH][1].count && error <= precision->resolution * 10 &&
                 (!traits->independent || point->batch < traits->independent))
            traits->independent = point->batch;
        int64_t share = rows->of[CHECK_BATCH]->batch;
        if (share > 2 && (!traits->above_two || share < traits->above_two)) {
            traits->above_two = share;
            traits->positional =
                !depends && dependence_on_position(rows, precision) > precision->tolerance;
        }
    }
    free_rows(&stored);
}

static bool same_traits(const struct output_traits *a, const struct output_traits *b) {
    return a->noise == b->noise && a->dependence == b->dependence &&
           a->independent == b->independent && a->positional == b->positional;
}

bool rows_reference_extend(struct rows_reference *reference, size_t first) {
    const struct rows_reference before = *reference;
    const struct points *points = &reference->curve->points;
    for (size_t i = first; i < points->count; i++) {
        const struct point *point = points->at[i];
        if (!point->output_rows.count || point->role == ROLE_SURPLUS)
            continue;
        add_traits(point, reference);
        if (verdict_prefers(point, reference->smallest))
            reference->smallest = point;
    }
    bool changed = reference->smallest != before.smallest;
    if (changed) {
        free_rows(&reference->alone);
        reference->alone = read_rows(reference->smallest);
    }
    for (size_t i = 0; i < CHECK_OUTPUTS; i++)
        changed = changed || !same_traits(&reference->traits[i], &before.traits[i]);
    return changed;
}

void rows_reference_free(struct rows_reference *reference) {
    free_rows(&reference->alone);
}

/* Whether the output changes from call to call by more than the limit allows for. If so, that noise
 * sets the limit from here on. */
static bool is_random(struct row_comparison *comparison, const struct output_traits *traits) {
    static const struct tolerance by_default = {false, NAN, NAN, NAN};
    double needed = NOISE_MARGIN * traits->noise;
    if (needed <= fmax(comparison_limit(comparison), comparison->precision->tolerance))
        return false;
    comparison->widened = needed;
    comparison->tolerance = &by_default;
    return true;
}

static bool is_too_random(const struct output_traits *traits) {
    return NOISE_MARGIN * traits->noise > MAX_DERIVED_LIMIT;
}

/* Whether the rest of the batch explains why its rows differ from those alone, and the curve's
 * other sizes agree. Two items are weak evidence: many faults treat both alike. */
static bool is_dependent(const struct row_comparison *comparison, int64_t size,
                         const struct output_traits *traits) {
    const struct output_rows *rows = comparison->rows;
    bool began_late = traits->independent && traits->independent < size && rows->fit != FIT_PADDED;
    bool refuted = rows->of[CHECK_BATCH]->batch == 2 && traits->positional;
    return dependence_on_batch(rows, comparison->precision) &&
           (!(began_late || refuted) ||
            error_of_batch(rows, comparison->precision) <= SLIGHT_DEPENDENCE);
}

/* Compares the point's batch with its own items alone. Returns whether the rest of the batch
 * explains a difference. */
static bool judge_batch(struct row_comparison comparison, int64_t size,
                        const struct output_traits *traits) {
    const struct output_rows *rows = comparison.rows;
    const struct row *batch = rows->of[CHECK_BATCH], *alone = rows->of[CHECK_ALONE];
    if (rows->fit == FIT_MISSING)
        comparison_wrong(&comparison, "has %" PRId64 " rows for %" PRId64 " items", batch->size,
                         batch->batch);
    if (rows->fit >= FIT_MISSING || !batch->batch)
        return false;
    if (is_random(&comparison, traits) && is_too_random(traits)) {
        comparison_check_not_zero(&comparison, batch, alone);
        return false;
    }
    if (rows->fit == FIT_WHOLE) {
        if (dependence_on_position(rows, comparison.precision) > comparison_limit(&comparison))
            comparison_wrong(&comparison,
                             "lacks rows: it does not grow with the batch, but changes "
                             "with the items' order; export the model without a built-in "
                             "batch size, or set `batch_dim` if another axis is the batch");
        return false;
    }
    bool depends = is_dependent(&comparison, size, traits);
    /* Padding that comes first may look like any item. */
    if (!(depends && rows->fit == FIT_PADDED))
        depends &= comparison_check_order(&comparison);
    if (depends)
        depends = comparison_check_not_constant(&comparison, batch, alone);
    if (!depends) {
        comparison_check_error(&comparison, batch, alone);
        comparison_check_not_constant(&comparison, batch, alone);
    } else if (error_of_batch(rows, comparison.precision) <= MAX_DERIVED_LIMIT) {
        /* The error is worth storing, but only a limit that the user set on it can reject it. */
        struct row_comparison slight = comparison;
        slight.tolerance = &(struct tolerance){false, comparison.tolerance->error, NAN, NAN};
        slight.widened = MAX_DERIVED_LIMIT;
        comparison_check_error(&slight, batch, alone);
    }
    comparison.verdict->dependent |= depends;
    return depends;
}

/* The rows of the curve's point at this size; none if it has no such point. */
static struct stored_rows rows_at_size(const struct curve *curve, int64_t size) {
    const struct point *found = NULL;
    for (size_t i = 0; i < curve->points.count; i++) {
        const struct point *point = curve->points.at[i];
        if (point->batch == size && point->output_rows.count && point->role != ROLE_SURPLUS &&
            verdict_prefers(point, found))
            found = point;
    }
    return found ? read_rows(found) : (struct stored_rows){0};
}

/* Compares with the reference's batch of the same size, if that held the same items. */
static void compare_same_batch(const struct row_comparison *comparison,
                               const struct curve *reference, int64_t size) {
    struct stored_rows stored = rows_at_size(reference, size);
    const struct output_rows *rows = rows_find(&stored.rows, comparison->rows->output);
    const struct row *found = comparison->rows->of[CHECK_BATCH];
    bool comparable = rows != NULL;
    for (size_t item = 0; comparable && item < CHECK_ITEMS; item++)
        comparable = rows->of[CHECK_BATCH][item].batch == found[item].batch &&
                     rows->of[CHECK_BATCH][item].size == found[item].size;
    if (comparable)
        comparison_check_error(comparison, found, rows->of[CHECK_BATCH]);
    free_rows(&stored);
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

static void check_not_nan(const struct row_comparison *comparison, const struct row *reference) {
    for (const struct row *row = reference; row < reference + CHECK_ITEMS; row++)
        if (row_has_nan(row) && row->given)
            comparison_wrong(comparison,
                             "is not finite: it has NaN for the given inputs; if that is "
                             "expected, set `tolerance` to false");
        else if (row_has_nan(row))
            comparison_unchecked(comparison,
                                 "has NaN for the generated inputs; give real ones in `inputs`, "
                                 "or set `tolerance` to false");
}

/* Compares an output with the reference's. `depends` is judge_batch's result. */
static void judge_against(struct row_comparison comparison, int64_t size,
                          const struct rows_reference *reference, size_t output, bool depends) {
    const struct output_traits *traits = &reference->traits[output];
    const struct row *alone = comparison.rows->of[CHECK_ALONE],
                     *batch = comparison.rows->of[CHECK_BATCH];
    struct row expected[CHECK_ITEMS];
    comparable_rows(alone, reference->alone.rows.outputs.at[output].of[CHECK_ALONE], expected);
    check_not_nan(&comparison, expected);
    bool random = is_random(&comparison, traits);
    if (random)
        comparison_unchecked(&comparison,
                             "changes from call to call on %s, as with a random operator",
                             comparison.against);
    if (random && is_too_random(traits)) {
        comparison_check_not_zero(&comparison, alone, expected);
        if (alone->count >= MANY_VALUES)
            comparison_check_not_constant(&comparison, alone, expected);
        return;
    }
    bool alone_is_moot = traits->dependence > MAX_DERIVED_LIMIT &&
                         spread_of(expected).between_items <
                             0.01 * spread_of(batch->count ? batch : alone).magnitude;
    if (!alone_is_moot) {
        /* Where the rest of a batch can tip the rounding of quantised values, so can a backend. */
        comparison.widened =
            fmax(comparison.widened, fmin(2 * traits->dependence, MAX_DERIVED_LIMIT));
        comparison_check_error(&comparison, alone, expected);
        comparison_check_not_constant(&comparison, alone, expected);
        comparison_check_items_apart(&comparison, alone, expected);
    }
    if (depends && traits->dependence > 0)
        compare_same_batch(&comparison, reference->curve, size);
    else if (comparison.rows->fit <= FIT_PADDED)
        comparison_check_error(&comparison, batch, expected);
}

/* Why rows that passed prove too little; NULL if they are enough. */
static const char *why_too_little(const struct rows *all, const struct rows_reference *own) {
    bool has_rows = false, has_two_items = false, has_signal = false;
    for (size_t i = 0; i < all->outputs.count; i++) {
        const struct output_rows *rows = &all->outputs.at[i];
        const struct row *alone = rows->of[CHECK_ALONE];
        has_rows |= rows->fit <= FIT_PADDED && alone->count;
        has_signal |= spread_of(alone).magnitude > 0 || own->traits[i].dependence > 0;
        has_two_items |= alone[1].batch || !rows->of[CHECK_BATCH]->batch;
    }
    if (!has_rows)
        return "no output has a row of numbers for each item";
    if (!has_signal)
        return "every value that was read is zero or infinite";
    if (!has_two_items)
        return "the inputs hold one item, so rows that are mixed up would not show; give more in "
               "`inputs`";
    return NULL;
}

/* The reference, as a message about `curve` names it. The caller frees it. */
static char *name_of(const struct rows_reference *reference, const struct curve *curve) {
    struct text name = {0};
    char *const *axes = reference->attributes->axes;
    if (!text_equal(curve->model, reference->curve->model))
        text_addf(&name, "%s / ", reference->curve->model);
    text_add(&name, reference->curve->backend);
    if (*axes[VARIANT_DTYPE])
        text_addf(&name, " %s", axes[VARIANT_DTYPE]);
    if (*axes[VARIANT_OPTIONS])
        text_addf(&name, " %s", axes[VARIANT_OPTIONS]);
    return text_take(&name);
}

void rows_judge(const struct point *point, const struct rows_reference *own,
                const struct rows_reference *reference, const struct tolerance *tolerance,
                struct verdict *verdict) {
    const struct dtype *precision = own->attributes->precision,
                       *other = reference->attributes->precision;
    char *against = name_of(reference, own->curve);
    struct rows all = rows_read(&point->output_rows);
    for (size_t i = 0; i < all.outputs.count; i++) {
        struct row_comparison comparison = {.rows = &all.outputs.at[i],
                                            .tolerance = tolerance,
                                            .precision = precision,
                                            .names_output = all.outputs.count > 1,
                                            .verdict = verdict};
        bool depends = judge_batch(comparison, point->batch, &own->traits[i]);
        comparison.against = against;
        if (precision->tolerance >= MAX_DERIVED_LIMIT && own->traits[i].dependence > 0 &&
            own->traits[i].dependence <= DYNAMIC_QUANTISATION_LIMIT)
            comparison.widened = DYNAMIC_QUANTISATION_LIMIT;
        comparison.precision = other->tolerance > precision->tolerance ? other : precision;
        if (i < reference->alone.rows.outputs.count)
            judge_against(comparison, point->batch, reference, i, depends);
    }
    if (all.outputs.count < reference->alone.rows.outputs.count && !verdict->wrong.length)
        text_addf(&verdict->wrong, "it has fewer outputs than on %s", against);
    const char *reason = verdict->unchecked.length ? NULL : why_too_little(&all, own);
    if (reason)
        text_add(&verdict->unchecked, reason);
    free(all.outputs.at);
    free(against);
}
