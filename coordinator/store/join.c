#include "coordinator/store/join.h"

#include <math.h>

/* Records have no revision number, but some of their fields only ever increase. Comparing those in
 * order tells which copy is newer. NAN sorts lowest. */
struct revision {
    double fields[5];
};

static struct revision curve_revision(const struct curve *curve) {
    if (!curve)
        return (struct revision){{NAN}};
    return (struct revision){{curve->planned, (double)curve->points.count,
                              curve->status != CURVE_PARTIAL, *curve->versions != '\0',
                              *curve->converted_content != '\0'}};
}

/* A point's role can change back and forth, so the copy whose curve is newer wins. */
static struct revision point_revision(const struct results *results, const struct point *point) {
    struct revision curve = curve_revision(results_find(results, &curve_type, point->curve));
    return (struct revision){{(point->flags & FLAG_SUPERSEDED) != 0, curve.fields[0],
                              curve.fields[1], curve.fields[2], curve.fields[3]}};
}

static struct revision revision_of(const struct results *results, const struct record_type *type,
                                   const void *record) {
    if (type == &run_type) {
        /* An early copy of a live run's file has no lease, and so reads as killed. */
        const struct run *run = record;
        return (struct revision){
            {run->ended, run->outcome != RUN_KILLED, (double)run->points_measured}};
    }
    if (type == &device_type)
        return (struct revision){{(double)((const struct device *)record)->state}};
    if (type == &curve_type)
        return curve_revision(record);
    if (type == &point_type)
        return point_revision(results, record);
    if (type == &task_record_type) {
        const struct task_record *task = record;
        return (struct revision){{task->started, (double)task->deaths, !task->flying}};
    }
    return (struct revision){{((const struct progress *)record)->updated}};
}

static int compare_revisions(const struct revision *a, const struct revision *b) {
    for (size_t i = 0; i < COUNT_OF(a->fields); i++) {
        double x = fmax(a->fields[i], -INFINITY), y = fmax(b->fields[i], -INFINITY);
        if (x != y)
            return x < y ? -1 : 1;
    }
    return 0;
}

static bool is_update(const struct results *into, const struct results *from,
                      const struct record_type *type, const void *record, bool later) {
    const void *kept = results_find(into, type, results_id_of(record));
    if (!kept)
        return true;
    struct revision revision = revision_of(from, type, record),
                    kept_revision = revision_of(into, type, kept);
    int order = compare_revisions(&revision, &kept_revision);
    if (order == 0 && !later) {
        /* Break the tie by content, so that the order of the inputs does not matter. */
        char *text = record_print_outline(type, record),
             *kept_text = record_print_outline(type, kept);
        order = strcmp(text, kept_text);
        free(text);
        free(kept_text);
    }
    return order > 0 || (order == 0 && later);
}

struct update {
    const struct record_type *type;
    const void *record;
};

static void join(struct results *into, struct results *from, bool later) {
    strings_add_all(&into->missing, &from->missing);
    if (into->by_id.count == 0) {
        strings_free(&from->missing);
        strings_add_all(&from->missing, &into->missing);
        results_move_sources(from, into);
        results_free(into);
        *into = *from;
        *from = (struct results){0};
        return;
    }
    /* Compare every record before adding any, because a new point makes its curve look newer. */
    VEC(struct update) updates = {0};
    for (const struct record_type *const *type = results_types; *type; type++)
        for (size_t i = 0; i < results_count(from, *type); i++)
            if (is_update(into, from, *type, results_at(from, *type, i), later))
                vec_push(&updates, (struct update){*type, results_at(from, *type, i)});
    for (size_t i = 0; i < updates.count; i++)
        results_put(into, updates.at[i].type,
                    record_copy(updates.at[i].type, updates.at[i].record));
    free(updates.at);
    results_move_sources(into, from);
    results_free(from);
}

void join_results(struct results *into, struct results *from) {
    join(into, from, false);
}

void join_later_results(struct results *into, struct results *from) {
    join(into, from, true);
}

bool join_covers(const struct results *whole, const struct results *part) {
    for (const struct record_type *const *type = results_types; *type; type++) {
        if (*type == &task_record_type || *type == &progress_type)
            continue;
        for (size_t i = 0; i < results_count(part, *type); i++)
            if (!results_find(whole, *type, results_id_of(results_at(part, *type, i))))
                return false;
    }
    return true;
}

/* Whether two copies of a point differ in more than what is derived from their samples. */
static bool point_differs(const struct point *point, const struct point *stored) {
    struct point plain = *point;
#define TAKE_STORED(type, name, names, help) plain.name = stored->name;
    POINT_SUMMARY_FIELDS(TAKE_STORED)
    plain.first_samples = stored->first_samples;
    return record_key(&point_type, &plain) != record_key(&point_type, stored);
}

/* Each run plans its curves again, which matters only if that brings back a replaced one. */
static bool curve_differs(const struct curve *curve, const struct curve *stored,
                          const struct map *latest) {
    struct curve plain = *curve;
    plain.check_key = stored->check_key;
    plain.planned = stored->planned;
    char *identity = curve_identity(stored);
    bool returns = map_get(latest, identity) != stored && curve->planned > stored->planned + 1e-4;
    free(identity);
    return returns || record_key(&curve_type, &plain) != record_key(&curve_type, stored);
}

static bool curves_differ(const struct results *results, const struct results *stored) {
    struct map latest = {0};
    for (size_t i = 0; i < stored->curves.count; i++) {
        char *identity = curve_identity(stored->curves.at[i]);
        const struct curve *other = map_get(&latest, identity);
        if (!other || stored->curves.at[i]->planned > other->planned)
            map_put(&latest, identity, stored->curves.at[i]);
        free(identity);
    }
    bool differ = false;
    for (size_t i = 0; !differ && i < results->curves.count; i++) {
        const struct curve *curve = results->curves.at[i];
        const struct curve *other = results_find(stored, &curve_type, curve->id);
        differ = !other || curve_differs(curve, other, &latest);
    }
    map_free(&latest);
    return differ;
}

/* A further run is no news if it ended as the last stored one did. */
static bool runs_differ(const struct results *results, const struct results *stored) {
    const struct run *last = stored->runs.count ? stored->runs.at[stored->runs.count - 1] : NULL;
    for (size_t i = 0; i < results->runs.count; i++) {
        const struct run *run = results->runs.at[i];
        const struct run *other = results_find(stored, &run_type, run->id);
        if (!last || run->outcome != (other ? other : last)->outcome)
            return true;
    }
    return false;
}

bool join_has_news(const struct results *results, const struct results *stored) {
    for (size_t i = 0; i < results->points.count; i++) {
        const struct point *point = results->points.at[i];
        const struct point *other = results_find(stored, &point_type, point->id);
        if (!other || point_differs(point, other))
            return true;
    }
    return runs_differ(results, stored) || curves_differ(results, stored);
}
