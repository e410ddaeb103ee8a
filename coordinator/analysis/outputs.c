#include "coordinator/analysis/outputs.h"

#include <inttypes.h>
#include <math.h>

#include "common/records/backend.h"
#include "common/util/hash.h"
#include "common/util/map.h"
#include "common/util/sort.h"
#include "coordinator/analysis/output_ends.h"
#include "coordinator/analysis/output_rows.h"

enum {
    RULES_VERSION = 1 /* raise it when the same outputs may get another verdict */
};

/* Inputs that were rounded to 16 bits have digests within this of each other. */
static const double DIGEST_ROUNDING = 0.02;

static const char check_is_off[] = "`tolerance` is false";

struct candidate {
    struct curve *curve;
    struct curve_attributes attributes;
    struct tolerance tolerance;
    struct ends_reference ends;
    struct rows_reference rows;
};

/* The curves of one computation, which are each other's candidates for the reference. */
struct group {
    struct candidate *at;
    size_t count;
    struct map chosen; /* a cache, since thousands of devices may each have a curve of one model */
};

/* How good a reference a candidate is for a curve. The first criterion that differs decides, and
 * the lower value wins. */
struct score {
    double criteria[11];
};

/* For rows, the source comes before what was converted from it; then precision decides, and then
 * the backend that changes the model least. Outside a group, probes that give no rows keep the
 * baseline backend, as they were promised. */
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
        *other->converted_file != '\0',
        for_rows || *other->group ? candidate->attributes.precision->rank : 0,
        (double)other->member_order,
        priority,
        by_order && other_class, /* each class has its own first backend */
        by_order ? (double)(backend ? backend - backend_at(0) : other->backend_order) : 0,
        candidate->attributes.precision->rank,
        (double)other->options_order,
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

/* `own` if there is no other. */
static const struct candidate *find_reference(const struct candidate *own, struct group *group,
                                              bool for_rows) {
    const struct curve *curve = own->curve;
    char *key = text_format("%d%s\x1f%s", for_rows, curve->device_class, curve->baseline);
    struct candidate *best = map_get(&group->chosen, key);
    for (size_t i = best ? group->count : 0; i < group->count; i++) {
        struct candidate *other = &group->at[i];
        bool can_serve =
            for_rows ? other->rows.alone.rows.outputs.count : !!other->ends.points[END_FIRST];
        if (can_serve && (!best || is_better(other, best, curve, for_rows)))
            best = other;
    }
    if (best)
        map_put(&group->chosen, key, best);
    free(key);
    return best ? best : own;
}

static void apply(struct verdict *verdict, struct point *point) {
    point->output_error = verdict->error;
    point->discrepancy = verdict->discrepancy;
    point->flags &= ~FLAG_DEPENDENT;
    if (verdict->dependent && !verdict->wrong.length)
        point->flags |= FLAG_DEPENDENT;
    if (point->output_rows.count || verdict->unchecked.length ||
        text_equal(point->message, check_is_off)) {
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

/* `doubt` is why agreeing with the references proves too little, or NULL. */
static void check_point(struct point *point, const struct candidate *own,
                        const struct candidate *by_ends, const struct candidate *by_rows,
                        const char *doubt) {
    if (!point_ran(point))
        return;
    const struct tolerance *tolerance = &own->tolerance;
    struct verdict verdict = {.error = NAN, .discrepancy = NAN};
    struct point loaded = *point;
    loaded.output_rows = series_read(&point->output_rows);
    bool has_rows = loaded.output_rows.count > 0;
    bool needs_ends = !point->output_rows.count || (!by_ends->rows.smallest && by_ends != own);
    loaded.output_first = needs_ends ? series_read(&point->output_first) : (struct series){0};
    loaded.output_last = needs_ends ? series_read(&point->output_last) : (struct series){0};
    /* Where the rows could not be had, the ends alone would make a random model wrong. */
    bool lacked_rows = point->flags & FLAG_UNCHECKED && !text_equal(point->message, check_is_off);
    bool has_ends = loaded.output_first.count ? !lacked_rows : loaded.output_last.count > 0;
    if (tolerance->off && (has_rows || has_ends)) {
        text_add(&verdict.unchecked, check_is_off);
    } else if (has_rows) {
        rows_judge(&loaded, &own->rows, &by_rows->rows, tolerance, &verdict);
        if (needs_ends && !verdict.unchecked.length)
            ends_compare(&loaded, &own->ends, &by_ends->ends, tolerance, &verdict);
    } else if (has_ends) {
        ends_compare(&loaded, &own->ends, &own->ends, tolerance, &verdict);
        ends_compare(&loaded, &own->ends, &by_ends->ends, tolerance, &verdict);
    }
    if (doubt && has_rows && !verdict.unchecked.length)
        text_add(&verdict.unchecked, doubt);
    if (doubt && has_rows && !verdict.wrong.length) /* it is no error against the source */
        verdict.error = verdict.discrepancy = NAN;
    if (has_rows || has_ends)
        apply(&verdict, point);
    free(loaded.output_last.at);
    free(loaded.output_first.at);
    free(loaded.output_rows.at);
}

static struct candidate candidate_of(struct curve *curve, const struct tolerance *tolerance) {
    struct tolerance stored = {!curve->check_outputs, curve->error_limit, curve->atol, curve->rtol};
    return (struct candidate){curve, attributes_of(curve),
                              .tolerance = tolerance ? *tolerance : stored};
}

/* Returns whether the verdicts of the points before `first` may change. */
static bool extend_references(struct candidate *own, size_t first) {
    own->ends.curve = own->rows.curve = own->curve;
    own->ends.attributes = own->rows.attributes = &own->attributes;
    bool changed = ends_reference_extend(&own->ends, first);
    return rows_reference_extend(&own->rows, first) || changed;
}

static void candidate_free(struct candidate *own) {
    ends_reference_free(&own->ends);
    rows_reference_free(&own->rows);
    attributes_free(&own->attributes);
}

static bool has_outputs(const struct curve *curve) {
    for (size_t i = 0; i < curve->points.count; i++) {
        const struct point *point = curve->points.at[i];
        if (point->output_rows.count || point->output_first.count || point->output_last.count)
            return true;
    }
    return false;
}

/* A sum, because the order of the points does not matter. */
static int64_t key_of_points(const struct curve *curve) {
    uint64_t sum = 0;
    for (size_t i = 0; i < curve->points.count; i++) {
        const struct point *point = curve->points.at[i];
        int64_t facts[] = {point->batch,
                           point->stage,
                           point->role,
                           (int64_t)point->output_rows.count,
                           (int64_t)point->output_first.count,
                           (int64_t)point->output_last.count};
        sum += (uint64_t)hash_key(record_key(&point_verdict_type, point), facts, sizeof facts);
    }
    return hash_key(0, &sum, sizeof sum);
}

/* A hash of all that the group's verdicts depend on, and of the verdicts themselves. Each run plans
 * its curves again, so of `planned` only the order counts. */
static int64_t key_of_group(const struct group *group) {
    struct text text = {0};
    text_addf(&text, "%d %s", RULES_VERSION, BATCHSWEEP_VERSION);
    for (const struct candidate *own = group->at; own < group->at + group->count; own++) {
        const struct curve *curve = own->curve;
        const struct tolerance *tolerance = &own->tolerance;
        bool tied = own > group->at && own[-1].curve->planned == curve->planned;
        text_addf(&text,
                  "\n%s %s %s %s %s %" PRId64 " %" PRId64 " %d %d %.12g %.12g %.12g %" PRId64,
                  curve->id, curve->backend, curve->device_class, curve->baseline,
                  own->attributes.axes[VARIANT_DTYPE], curve->backend_order, curve->gpus, tied,
                  tolerance->off, tolerance->error, tolerance->atol, tolerance->rtol,
                  key_of_points(curve));
        if (curve->member_order || curve->options_order)
            text_addf(&text, " %" PRId64 " %" PRId64, curve->member_order, curve->options_order);
    }
    int64_t key = hash_key(0, text.data, text.length);
    free(text.data);
    return key;
}

static bool is_due(const struct group *group, bool spare_open) {
    int64_t key = key_of_group(group);
    bool due = false;
    for (size_t i = 0; i < group->count; i++) {
        if (spare_open && group->at[i].curve->status == CURVE_PARTIAL)
            return false;
        due = due || group->at[i].curve->check_key != key;
    }
    return due;
}

/* NULL if they can be compared. Which values are read depends on the number of outputs. */
static char *why_incomparable(const struct candidate *own, const struct candidate *reference) {
    const struct curve *curve = own->curve, *other = reference->curve;
    size_t outputs = own->rows.alone.rows.outputs.count,
           wanted = reference->rows.alone.rows.outputs.count;
    if (*other->converted_file)
        return text_copy("its source model gave no outputs to compare with");
    if (text_equal(curve->model, other->model))
        return NULL;
    if (fabs(curve->inputs_digest - other->inputs_digest) > DIGEST_ROUNDING)
        return text_format("its inputs differ from those of %s; give the group one `inputs` file",
                           other->model);
    return outputs && wanted && outputs != wanted
               ? text_format("it has %zu output%s, and %s has %zu; give both the same ones",
                             outputs, text_plural(outputs), other->model, wanted)
               : NULL;
}

static void check_curve(const struct candidate *own, struct group *group) {
    const struct candidate *by_ends = find_reference(own, group, false),
                           *by_rows = find_reference(own, group, true);
    const struct curve *curve = own->curve;
    char *doubt = why_incomparable(own, by_rows);
    if (doubt)
        by_ends = by_rows = own;
    for (size_t i = 0; i < curve->points.count; i++)
        check_point(curve->points.at[i], own, by_ends, by_rows, doubt);
    free(doubt);
}

static void check_group(struct group *group) {
    struct candidate *end = group->at + group->count;
    for (struct candidate *own = group->at; own < end; own++)
        extend_references(own, 0);
    for (const struct candidate *own = group->at; own < end; own++)
        check_curve(own, group);
    int64_t key = key_of_group(group);
    for (struct candidate *own = group->at; own < end; own++)
        own->curve->check_key = key;
    map_free(&group->chosen);
}

/* Canaries have no reference, and an all-reduce's sums depend on the size of its gang. */
static int by_group(const struct candidate *a, const struct candidate *b) {
    bool a_alone = a->curve->kind != CURVE_SWEEP || a->attributes.moves_bytes,
         b_alone = b->curve->kind != CURVE_SWEEP || b->attributes.moves_bytes;
    if (a_alone != b_alone)
        return ORDER(a_alone, b_alone);
    return a_alone ? strcmp(a->curve->id, b->curve->id)
                   : strcmp(a->attributes.computation.hex, b->attributes.computation.hex);
}

static int by_group_and_age(const void *left, const void *right) {
    const struct candidate *a = left, *b = right;
    int order = by_group(a, b);
    if (!order)
        order = ORDER(fmax(a->curve->planned, 0), fmax(b->curve->planned, 0));
    return order ? order : strcmp(a->curve->id, b->curve->id);
}

void outputs_check(struct curve *const *curves, size_t count, const struct tolerance *tolerance,
                   bool spare_open) {
    VEC(struct candidate) all = {0};
    for (size_t i = 0; i < count; i++)
        if (has_outputs(curves[i]))
            vec_push(&all, candidate_of(curves[i], tolerance));
    if (all.count)
        qsort(all.at, all.count, sizeof *all.at, by_group_and_age);
    for (size_t first = 0, end; first < all.count; first = end) {
        for (end = first + 1; end < all.count && !by_group(&all.at[first], &all.at[end]);)
            end++;
        struct group group = {all.at + first, .count = end - first};
        if (is_due(&group, spare_open))
            check_group(&group);
        for (size_t i = first; i < end; i++)
            candidate_free(&all.at[i]);
    }
    free(all.at);
}

struct outputs_watch {
    struct candidate own;
    size_t seen;     /* how many of the curve's points the references hold */
    int64_t counted; /* a hash of which of those were surplus */
};

static int64_t key_of_roles(const struct curve *curve, size_t count) {
    int64_t key = 0;
    for (size_t i = 0; i < count; i++)
        if (curve->points.at[i]->role == ROLE_SURPLUS)
            key = hash_key(key, &i, sizeof i);
    return key;
}

/* Whether a point from index `first` on has this size. */
static bool has_size(const struct points *points, size_t first, int64_t batch) {
    while (first < points->count && points->at[first]->batch != batch)
        first++;
    return first < points->count;
}

void outputs_check_alone(struct curve *curve, struct outputs_watch **state) {
    struct outputs_watch *watch = *state;
    if (watch && (watch->own.curve != curve || watch->counted != key_of_roles(curve, watch->seen)))
        outputs_watch_free(state);
    if (!*state) {
        if (!has_outputs(curve))
            return;
        watch = *state = memory_new(1, sizeof *watch);
        watch->own = candidate_of(curve, NULL);
    }
    struct candidate *own = &watch->own;
    bool all = extend_references(own, watch->seen);
    for (size_t i = 0; i < curve->points.count; i++)
        if (all || i >= watch->seen ||
            has_size(&curve->points, watch->seen, curve->points.at[i]->batch))
            check_point(curve->points.at[i], own, own, own, NULL);
    watch->seen = curve->points.count;
    watch->counted = key_of_roles(curve, watch->seen);
}

void outputs_watch_free(struct outputs_watch **state) {
    if (*state)
        candidate_free(&(*state)->own);
    free(*state);
    *state = NULL;
}
