#include "coordinator/analysis/outputs.h"

#include <inttypes.h>
#include <math.h>

#include "common/util/text.h"

static const char *const item_names[] = {"first", "last"};

/* NULL if the point has none. */
static const struct series *outputs_of(const struct point *point, enum item item) {
    const struct series *outputs = item == ITEM_FIRST ? &point->output_first : &point->output_last;
    bool exists = item == ITEM_FIRST || point->batch > 1;
    return exists && outputs->count && point_ran(point) ? outputs : NULL;
}

static bool all_finite(const struct series *outputs) {
    for (size_t i = 0; i < outputs->count; i++)
        if (!isfinite(outputs->at[i]))
            return false;
    return true;
}

static bool precedes(const struct point *a, const struct point *b) {
    if (a->batch != b->batch)
        return a->batch < b->batch;
    return a->stage != b->stage ? a->stage < b->stage : strcmp(a->id, b->id) < 0;
}

struct reference outputs_reference(const struct curve *curve,
                                   const struct curve_attributes *attributes) {
    struct reference reference = {.curve = curve, .attributes = attributes};
    for (size_t i = 0; i < curve->points.count; i++) {
        const struct point *point = curve->points.at[i];
        for (enum item item = 0; item < ITEM_COUNT && point->role != ROLE_SURPLUS; item++) {
            const struct series *outputs = outputs_of(point, item);
            const struct point *known = reference.points[item];
            if (outputs && (!known || precedes(point, known)) && all_finite(outputs))
                reference.points[item] = point;
        }
    }
    return reference;
}

/* The root mean square. A value near zero is a sum of terms of about this size, and carries their
 * rounding errors. A handful of outputs may all be near zero by chance, so their floor is higher.
 */
static double typical_size(const struct series *outputs) {
    double squares = 0;
    for (size_t i = 0; i < outputs->count; i++)
        squares += outputs->at[i] * outputs->at[i];
    return fmax(sqrt(squares / (double)outputs->count), outputs->count < 8 ? 0.1 : 1e-3);
}

struct verdict {
    double discrepancy;
    char *fault; /* the first that was found; NULL for none */
};

/* What is amiss with the values, or NULL. */
static char *compare_values(const struct series *found, const struct series *expected, double atol,
                            double rtol, double *discrepancy) {
    if (found->count != expected->count)
        return text_format("%zu values, not %zu", found->count, expected->count);
    size_t worst = 0;
    double worst_excess = 0;
    for (size_t i = 0; i < found->count; i++) {
        double difference = fabs(found->at[i] - expected->at[i]);
        double excess = difference - (atol + rtol * fabs(expected->at[i]));
        *discrepancy = fmax(*discrepancy, difference);
        if (excess > worst_excess) {
            worst_excess = excess;
            worst = i;
        }
    }
    if (worst_excess == 0)
        return NULL;
    return text_format("%.6g, not %.6g within %.2g", found->at[worst], expected->at[worst],
                       atol + rtol * fabs(expected->at[worst]));
}

static void compare(const struct series *found, enum item item, const struct reference *own,
                    const struct reference *other, struct verdict *verdict) {
    if (!other || !other->points[item])
        return;
    const struct series *expected = outputs_of(other->points[item], item);
    double fitting =
        fmax(own->attributes->precision->tolerance, other->attributes->precision->tolerance);
    double atol = isnan(own->curve->atol) ? fitting * typical_size(expected) : own->curve->atol;
    double rtol = isnan(own->curve->rtol) ? fitting : own->curve->rtol;
    char *amiss = compare_values(found, expected, atol, rtol, &verdict->discrepancy);
    if (amiss && !verdict->fault)
        verdict->fault = text_format(
            "the %s item's output differs from %s%s%s at batch %" PRId64 ": %s", item_names[item],
            other->curve->backend, *other->attributes->dtype ? " " : "", other->attributes->dtype,
            other->points[item]->batch, amiss);
    free(amiss);
}

static struct verdict judge(const struct point *point, const struct reference *own,
                            const struct reference *baseline) {
    struct verdict verdict = {.discrepancy = NAN};
    for (enum item item = 0; item < ITEM_COUNT; item++) {
        const struct series *found = outputs_of(point, item);
        if (found && all_finite(found)) {
            compare(found, item, own, own, &verdict);
            compare(found, item, own, baseline, &verdict);
        } else if (found && !verdict.fault) {
            verdict.fault = text_format("the %s item's output is not finite", item_names[item]);
        }
    }
    return verdict;
}

static void apply(struct point *point, const struct verdict *verdict) {
    point->discrepancy = verdict->discrepancy;
    if (verdict->fault) {
        if (point->status == POINT_UNSTABLE)
            point->flags |= FLAG_UNSETTLED;
        point->status = POINT_WRONG;
        record_set_text(&point->message, verdict->fault);
    } else if (point->status == POINT_WRONG) {
        point->status = point->flags & FLAG_UNSETTLED ? POINT_UNSTABLE : POINT_OK;
        record_set_text(&point->message, "");
    }
}

void outputs_check(struct curve *curve, const struct reference *own,
                   const struct reference *baseline) {
    for (size_t i = 0; i < curve->points.count; i++) {
        struct point *point = curve->points.at[i];
        if (!outputs_of(point, ITEM_FIRST) && !outputs_of(point, ITEM_LAST))
            continue;
        struct verdict verdict =
            curve->check_outputs ? judge(point, own, baseline) : (struct verdict){NAN, NULL};
        apply(point, &verdict);
        free(verdict.fault);
    }
}
