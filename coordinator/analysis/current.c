#include "coordinator/analysis/current.h"

#include <inttypes.h>
#include <math.h>

#include "common/util/sort.h"
#include "coordinator/analysis/attributes.h"

/* The ids break a tie, so that the order of the files never matters. */
static bool replaces(const struct curve *a, const struct curve *b) {
    double a_time = fmax(a->planned, 0), b_time = fmax(b->planned, 0);
    return a_time != b_time ? a_time > b_time : strcmp(a->id, b->id) > 0;
}

static void select_curves(const struct results *results, bool current, struct curves *curves) {
    struct map latest = {0};
    struct strings identities = {0};
    for (size_t i = 0; i < results->curves.count; i++) {
        struct curve *curve = results->curves.at[i];
        char *identity = curve_identity(curve);
        const struct curve *other = map_get(&latest, identity);
        if (!other || replaces(curve, other))
            map_put(&latest, identity, curve);
        strings_take(&identities, identity);
    }
    for (size_t i = 0; i < identities.count; i++) {
        struct curve *curve = results->curves.at[i];
        if (curve->kind == CURVE_SWEEP && (map_get(&latest, identities.at[i]) == curve) == current)
            vec_push(curves, curve);
    }
    strings_free(&identities);
    map_free(&latest);
}

void current_curves(const struct results *results, struct curves *curves) {
    select_curves(results, true, curves);
}

void current_replaced(const struct results *results, struct curves *curves) {
    select_curves(results, false, curves);
}

/* A filter can name these columns, and each axis of a variant. */
static const char *const own_columns[] = {"model",        "group", "variant", "backend",
                                          "device_class", "gpus",  "device",  "status"};

enum {
    COLUMN_COUNT = COUNT_OF(own_columns) + VARIANT_AXIS_COUNT
};

static bool keeps(const struct filter *filter, const struct curve *curve) {
    struct curve_attributes attributes = attributes_of(curve);
    char *variant = variant_label(curve->variant), *gpus = text_format("%" PRId64, curve->gpus);
    const char *row[COLUMN_COUNT] = {
        curve->model,        curve->group, variant,       curve->backend,
        curve->device_class, gpus,         curve->device, curve_status_names[curve->status]};
    memcpy(row + COUNT_OF(own_columns), attributes.axes, sizeof attributes.axes);
    bool kept = filter_keeps(filter, row);
    free(gpus);
    free(variant);
    attributes_free(&attributes);
    return kept;
}

bool current_filter(struct curves *curves, struct filter *filter, struct error *error) {
    if (!filter->clauses.count)
        return true;
    const char *columns[COLUMN_COUNT];
    memcpy(columns, own_columns, sizeof own_columns);
    for (enum variant_axis axis = 0; axis < VARIANT_AXIS_COUNT; axis++)
        columns[COUNT_OF(own_columns) + axis] = variant_axes[axis].name;
    if (!filter_bind(filter, columns, COLUMN_COUNT, error))
        return false;
    size_t kept = 0;
    for (size_t i = 0; i < curves->count; i++)
        if (keeps(filter, curves->at[i]))
            curves->at[kept++] = curves->at[i];
    curves->count = kept;
    return true;
}

static int by_batch(const void *left, const void *right) {
    const struct point *a = *(struct point *const *)left, *b = *(struct point *const *)right;
    if (a->batch != b->batch)
        return ORDER(a->batch, b->batch);
    if (a->stage != b->stage)
        return ORDER(a->stage, b->stage);
    if (a->role != b->role)
        return ORDER(a->role, b->role);
    double a_time = fmax(a->started, 0), b_time = fmax(b->started, 0);
    return a_time != b_time ? ORDER(a_time, b_time) : strcmp(a->id, b->id);
}

struct points current_sorted_points(const struct curve *curve) {
    struct points points = {0};
    for (size_t i = 0; i < curve->points.count; i++)
        vec_push(&points, curve->points.at[i]);
    if (points.count)
        qsort(points.at, points.count, sizeof *points.at, by_batch);
    return points;
}
