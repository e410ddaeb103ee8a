#include "coordinator/analysis/output_ends.h"

#include <inttypes.h>
#include <math.h>

static const char *const end_names[] = {"first", "last"};

/* NULL if the point has none. */
static const struct series *outputs_of(const struct point *point, enum batch_end end) {
    const struct series *outputs = end == END_FIRST ? &point->output_first : &point->output_last;
    bool exists = end == END_FIRST || point->batch > 1;
    return exists && outputs->count && point_ran(point) ? outputs : NULL;
}

static bool all_finite(const struct series *outputs) {
    for (size_t i = 0; i < outputs->count; i++)
        if (!isfinite(outputs->at[i]))
            return false;
    return true;
}

bool ends_reference_extend(struct ends_reference *reference, size_t first) {
    bool changed = false;
    for (size_t i = first; i < reference->curve->points.count; i++) {
        const struct point *point = reference->curve->points.at[i];
        for (enum batch_end end = 0; end < END_COUNT && point->role != ROLE_SURPLUS; end++) {
            const struct series *stored = outputs_of(point, end);
            if (!stored || !verdict_prefers(point, reference->points[end]))
                continue;
            struct series outputs = series_read(stored);
            if (!outputs.count || !all_finite(&outputs)) {
                free(outputs.at);
                continue;
            }
            free(reference->outputs[end].at);
            reference->outputs[end] = outputs;
            reference->points[end] = point;
            changed = true;
        }
    }
    return changed;
}

void ends_reference_free(struct ends_reference *reference) {
    for (enum batch_end end = 0; end < END_COUNT; end++)
        free(reference->outputs[end].at);
}

/* The scale of the default `atol`: the root mean square, because a value near zero carries the
 * rounding errors of larger terms. A few outputs may all be near zero, so their floor is higher. */
static double typical_size(const struct series *outputs) {
    double squares = 0;
    for (size_t i = 0; i < outputs->count; i++)
        squares += outputs->at[i] * outputs->at[i];
    return fmax(sqrt(squares / (double)outputs->count), outputs->count < 8 ? 0.1 : 1e-3);
}

static void compare_end(const struct series *found, enum batch_end end, double relative,
                        const struct ends_reference *other, const struct tolerance *tolerance,
                        struct verdict *verdict) {
    const struct series *expected = &other->outputs[end];
    double atol = isnan(tolerance->atol) ? relative * typical_size(expected) : tolerance->atol;
    double rtol = isnan(tolerance->rtol) ? relative : tolerance->rtol;
    bool same_length = found->count == expected->count;
    double worst = 0, worst_limit = 0;
    for (size_t i = 0; same_length && i < found->count; i++) {
        double difference = fabs(found->at[i] - expected->at[i]);
        double limit = atol + rtol * fabs(expected->at[i]);
        verdict->discrepancy = fmax(verdict->discrepancy, difference);
        if (difference - limit > worst - worst_limit) {
            worst = difference;
            worst_limit = limit;
        }
    }
    struct text *wrong = &verdict->wrong;
    if (wrong->length || (same_length && worst == 0))
        return;
    const char *dtype = other->attributes->axes[VARIANT_DTYPE];
    text_addf(wrong, "the %s item's output differs from that of %s%s%s at batch %" PRId64,
              end_names[end], other->curve->backend, *dtype ? " " : "", dtype,
              other->points[end]->batch);
    if (same_length)
        text_addf(wrong, " by %.3g (limit %.3g); if that is expected, raise `tolerance`", worst,
                  worst_limit);
    else
        text_addf(wrong, ": it has %zu values, not %zu", found->count, expected->count);
}

void ends_compare(const struct point *point, const struct ends_reference *own,
                  const struct ends_reference *other, const struct tolerance *tolerance,
                  struct verdict *verdict) {
    double looser =
        fmax(own->attributes->precision->tolerance, other->attributes->precision->tolerance);
    double relative = isnan(tolerance->error) ? looser : tolerance->error;
    for (enum batch_end end = 0; end < END_COUNT; end++) {
        const struct series *found = outputs_of(point, end);
        bool finite = found && all_finite(found);
        if (finite && other->points[end])
            compare_end(found, end, relative, other, tolerance, verdict);
        else if (found && !finite && !verdict->wrong.length)
            text_addf(&verdict->wrong, "the %s item's output is not finite", end_names[end]);
    }
}
