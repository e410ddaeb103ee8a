#include "coordinator/analysis/outputs.h"

#include <math.h>

#include "common/records/backend.h"
#include "common/util/map.h"
#include "coordinator/analysis/output_ends.h"
#include "coordinator/analysis/output_rows.h"

struct candidate {
    const struct curve *curve;
    struct curve_attributes attributes;
    struct ends_reference ends;
    struct rows_reference rows;
    struct candidate *next; /* of the same computation */
};

/* How good a reference a candidate is for a curve. The first criterion that differs decides, and
 * the lower value wins. */
struct score {
    double criteria[8];
};

/* For rows, precision comes first, and then the backend that changes the model least. Probes that
 * give no rows keep the baseline backend, as they were promised. */
static struct score score_of(const struct candidate *candidate, const struct curve *curve,
                             bool for_rows) {
    const struct curve *other = candidate->curve;
    enum baseline_priority priority = attributes_baseline_priority(other, curve->baseline);
    const struct backend *backend = for_rows ? backend_find(other->backend) : NULL;
    if (for_rows && priority != BASELINE_NAMED)
        priority = BASELINE_BY_ORDER;
    bool other_class = !text_equal(other->device_class, curve->device_class);
    bool by_order = priority == BASELINE_BY_ORDER;
    return (struct score){{
        for_rows ? candidate->attributes.precision->rank : 0,
        priority,
        by_order && other_class, /* each class has its own first backend */
        by_order ? (double)(backend ? backend - backend_at(0) : other->backend_order) : 0,
        candidate->attributes.precision->rank,
        (double)other->gpus,
        other_class,
        -fmax(other->planned, 0),
    }};
}

static bool is_better(const struct candidate *a, const struct candidate *b,
                      const struct curve *curve, bool for_rows) {
    struct score left = score_of(a, curve, for_rows), right = score_of(b, curve, for_rows);
    for (size_t i = 0; i < COUNT_OF(left.criteria); i++)
        if (left.criteria[i] != right.criteria[i])
            return left.criteria[i] < right.criteria[i];
    return strcmp(a->curve->id, b->curve->id) < 0;
}

struct candidates {
    struct map by_computation;
    struct map chosen; /* a cache, since thousands of devices may each have a curve of one model */
};

/* Canaries have none, and an all-reduce's sums depend on the size of its gang. */
static bool has_reference(const struct candidate *own) {
    return own->curve->kind == CURVE_SWEEP && !own->attributes.moves_bytes;
}

/* `own` if there is no other. */
static const struct candidate *find_reference(const struct candidate *own,
                                              struct candidates *candidates, bool for_rows) {
    if (!has_reference(own))
        return own;
    const struct curve *curve = own->curve;
    const char *computation = own->attributes.computation.hex;
    char *key =
        text_format("%d%s%s\x1f%s", for_rows, computation, curve->device_class, curve->baseline);
    struct candidate *best = map_get(&candidates->chosen, key);
    struct candidate *other = best ? NULL : map_get(&candidates->by_computation, computation);
    for (; other; other = other->next) {
        bool can_serve =
            for_rows ? other->rows.alone.outputs.count : !!other->ends.points[END_FIRST];
        if (can_serve && (!best || is_better(other, best, curve, for_rows)))
            best = other;
    }
    if (best)
        map_put(&candidates->chosen, key, best);
    free(key);
    return best ? best : own;
}

static void apply(struct verdict *verdict, struct point *point) {
    point->output_error = verdict->error;
    point->discrepancy = verdict->discrepancy;
    point->flags &= ~FLAG_DEPENDENT;
    if (verdict->dependent && !verdict->wrong.length)
        point->flags |= FLAG_DEPENDENT;
    if (point->output_rows.count || verdict->unchecked.length) {
        point->flags &= ~FLAG_UNCHECKED;
        if (verdict->unchecked.length && !verdict->wrong.length)
            point->flags |= FLAG_UNCHECKED;
        record_set_text(&point->message, verdict->unchecked.data);
    }
    if (verdict->wrong.length) {
        if (point->status == POINT_UNSTABLE)
            point->flags |= FLAG_UNSETTLED;
        point->status = POINT_WRONG;
        record_set_text(&point->message, verdict->wrong.data);
    } else if (point->status == POINT_WRONG) {
        point->status = point->flags & FLAG_UNSETTLED ? POINT_UNSTABLE : POINT_OK;
        record_set_text(&point->message, verdict->unchecked.data);
    }
    free(verdict->wrong.data);
    free(verdict->unchecked.data);
}

static void check_curve(const struct candidate *own, struct candidates *candidates,
                        const struct tolerance *tolerance) {
    const struct candidate *by_ends = find_reference(own, candidates, false),
                           *by_rows = find_reference(own, candidates, true);
    for (size_t i = 0; i < own->curve->points.count; i++) {
        struct point *point = own->curve->points.at[i];
        struct verdict verdict = {.error = NAN, .discrepancy = NAN};
        bool has_rows = point->output_rows.count > 0;
        /* Where the rows could not be had, the ends alone would make a random model wrong. */
        bool has_ends = point->output_first.count ? !(point->flags & FLAG_UNCHECKED)
                                                  : point->output_last.count > 0;
        if (!point_ran(point) || !(has_rows || has_ends))
            continue;
        if (tolerance->off) {
            text_add(&verdict.unchecked, "`tolerance` is false");
        } else if (has_rows) {
            rows_judge(point, &own->rows, &by_rows->rows, tolerance, &verdict);
            if (!by_ends->rows.alone.outputs.count && !verdict.unchecked.length && by_ends != own)
                ends_compare(point, &own->ends, &by_ends->ends, tolerance, &verdict);
        } else {
            ends_compare(point, &own->ends, &own->ends, tolerance, &verdict);
            ends_compare(point, &own->ends, &by_ends->ends, tolerance, &verdict);
        }
        apply(&verdict, point);
    }
}

void outputs_check(struct curve *const *curves, size_t count, const struct tolerance *tolerance) {
    struct candidate *all = memory_new(count, sizeof *all), *end = all + count;
    struct candidates candidates = {0};
    for (struct candidate *own = all; own < end; own++) {
        own->curve = curves[own - all];
        own->attributes = attributes_of(own->curve);
        own->ends = ends_reference_of(own->curve, &own->attributes);
        own->rows = rows_reference_of(own->curve, &own->attributes);
        if (has_reference(own)) {
            own->next = map_get(&candidates.by_computation, own->attributes.computation.hex);
            map_put(&candidates.by_computation, own->attributes.computation.hex, own);
        }
    }
    for (const struct candidate *own = all; own < end; own++) {
        const struct curve *curve = own->curve;
        struct tolerance stored = {!curve->check_outputs, curve->error_limit, curve->atol,
                                   curve->rtol};
        check_curve(own, &candidates, tolerance ? tolerance : &stored);
    }
    for (struct candidate *own = all; own < end; own++) {
        rows_reference_free(&own->rows);
        attributes_free(&own->attributes);
    }
    map_free(&candidates.chosen);
    map_free(&candidates.by_computation);
    free(all);
}
