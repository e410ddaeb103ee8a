#include "coordinator/analysis/outputs.h"

#include <inttypes.h>
#include <math.h>

#include "common/util/map.h"
#include "coordinator/analysis/attributes.h"

enum item {
    ITEM_FIRST,
    ITEM_LAST,
    ITEM_COUNT
};

static const char *const item_names[] = {"first", "last"};

struct reference {
    const struct curve *curve;
    struct curve_attributes attributes;
    const struct point *points[ITEM_COUNT]; /* NULL where no point has finite outputs */
    struct reference *next;                 /* the next candidate baseline for this computation */
};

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

static struct reference reference_of(const struct curve *curve) {
    struct reference reference = {.curve = curve, .attributes = attributes_of(curve)};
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

/* How good a baseline a candidate is for a curve. The first criterion that differs decides, and the
 * lower value wins. */
struct score {
    double criteria[7];
};

static struct score score_of(const struct reference *candidate, const struct curve *curve) {
    enum baseline_priority priority =
        attributes_baseline_priority(candidate->curve, curve->baseline);
    bool other_class = !text_equal(candidate->curve->device_class, curve->device_class);
    bool by_order = priority == BASELINE_BY_ORDER;
    return (struct score){{
        priority,
        by_order && other_class, /* each class has its own first backend */
        by_order ? (double)candidate->curve->backend_order : 0,
        candidate->attributes.precision->rank,
        (double)candidate->curve->gpus,
        other_class,
        -fmax(candidate->curve->planned, 0),
    }};
}

static bool is_better(const struct reference *a, const struct reference *b,
                      const struct curve *curve) {
    struct score left = score_of(a, curve), right = score_of(b, curve);
    for (size_t i = 0; i < COUNT_OF(left.criteria); i++)
        if (left.criteria[i] != right.criteria[i])
            return left.criteria[i] < right.criteria[i];
    return strcmp(a->curve->id, b->curve->id) < 0;
}

/* `cache` keeps the answers, since thousands of devices may each have a curve of one model. */
static const struct reference *find_baseline(const struct reference *own,
                                             const struct map *candidates, struct map *cache) {
    const struct curve *curve = own->curve;
    const char *computation = own->attributes.computation.hex;
    char *key = text_format("%s%s\x1f%s", computation, curve->device_class, curve->baseline);
    struct reference *best = map_get(cache, key);
    if (!best) {
        for (struct reference *other = map_get(candidates, computation); other; other = other->next)
            if (!best || is_better(other, best, curve))
                best = other;
        map_put(cache, key, best);
    }
    free(key);
    return best;
}

/* Canaries have none, and an all-reduce's sums depend on the size of its gang. */
static bool has_baseline(const struct reference *own) {
    return own->curve->kind == CURVE_SWEEP && !own->attributes.moves_bytes;
}

/* The scale of the default `atol`: the root mean square, because a value near zero carries the
 * rounding errors of larger terms. A few outputs may all be near zero, so their floor is higher. */
static double typical_size(const struct series *outputs) {
    double squares = 0;
    for (size_t i = 0; i < outputs->count; i++)
        squares += outputs->at[i] * outputs->at[i];
    return fmax(sqrt(squares / (double)outputs->count), outputs->count < 8 ? 0.1 : 1e-3);
}

/* Raises the point's discrepancy, and describes a mismatch in `problem` unless that holds one. */
static void compare(struct point *point, enum item item, const struct reference *own,
                    const struct reference *other, struct text *problem) {
    if (!other->points[item])
        return;
    const struct series *found = outputs_of(point, item),
                        *expected = outputs_of(other->points[item], item);
    double looser =
        fmax(own->attributes.precision->tolerance, other->attributes.precision->tolerance);
    double atol = isnan(own->curve->atol) ? looser * typical_size(expected) : own->curve->atol;
    double rtol = isnan(own->curve->rtol) ? looser : own->curve->rtol;
    bool same_length = found->count == expected->count;
    double worst = 0, worst_limit = 0;
    for (size_t i = 0; same_length && i < found->count; i++) {
        double difference = fabs(found->at[i] - expected->at[i]);
        double limit = atol + rtol * fabs(expected->at[i]);
        point->discrepancy = fmax(point->discrepancy, difference);
        if (difference - limit > worst - worst_limit) {
            worst = difference;
            worst_limit = limit;
        }
    }
    if (problem->length || (same_length && worst == 0))
        return;
    const char *dtype = other->attributes.axes[VARIANT_DTYPE];
    text_addf(problem, "the %s item's output differs from that of %s%s%s at batch %" PRId64,
              item_names[item], other->curve->backend, *dtype ? " " : "", dtype,
              other->points[item]->batch);
    if (same_length)
        text_addf(problem, " by %.3g (limit %.3g); if that is expected, raise `tolerance`", worst,
                  worst_limit);
    else
        text_addf(problem, ": it has %zu values, not %zu", found->count, expected->count);
}

static void check_point(struct point *point, const struct reference *own,
                        const struct reference *baseline) {
    if (!outputs_of(point, ITEM_FIRST) && !outputs_of(point, ITEM_LAST))
        return;
    struct text problem = {0};
    point->discrepancy = NAN;
    for (enum item item = 0; item < ITEM_COUNT && own->curve->check_outputs; item++) {
        const struct series *found = outputs_of(point, item);
        if (found && all_finite(found)) {
            compare(point, item, own, own, &problem);
            if (baseline && baseline != own)
                compare(point, item, own, baseline, &problem);
        } else if (found && !problem.length) {
            text_addf(&problem, "the %s item's output is not finite", item_names[item]);
        }
    }
    if (problem.length) {
        if (point->status == POINT_UNSTABLE)
            point->flags |= FLAG_UNSETTLED;
        point->status = POINT_WRONG;
        record_set_text(&point->message, problem.data);
    } else if (point->status == POINT_WRONG) {
        point->status = point->flags & FLAG_UNSETTLED ? POINT_UNSTABLE : POINT_OK;
        record_set_text(&point->message, "");
    }
    free(problem.data);
}

void outputs_check(struct curve *const *curves, size_t count) {
    struct reference *references = memory_new(count, sizeof *references), *end = references + count;
    struct map candidates = {0}, cache = {0};
    for (struct reference *own = references; own < end; own++) {
        *own = reference_of(curves[own - references]);
        if (has_baseline(own) && own->points[ITEM_FIRST]) {
            own->next = map_get(&candidates, own->attributes.computation.hex);
            map_put(&candidates, own->attributes.computation.hex, own);
        }
    }
    for (const struct reference *own = references; own < end; own++) {
        const struct reference *baseline =
            has_baseline(own) ? find_baseline(own, &candidates, &cache) : NULL;
        for (size_t i = 0; i < own->curve->points.count; i++)
            check_point(own->curve->points.at[i], own, baseline);
    }
    for (size_t i = 0; i < count; i++)
        attributes_free(&references[i].attributes);
    map_free(&cache);
    map_free(&candidates);
    free(references);
}
