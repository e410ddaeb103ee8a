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
                              curve->status != CURVE_PARTIAL, *curve->versions != '\0'}};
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
                      const struct record_type *type, const void *record) {
    const void *kept = results_find(into, type, results_id_of(record));
    if (!kept)
        return true;
    struct revision revision = revision_of(from, type, record),
                    kept_revision = revision_of(into, type, kept);
    int order = compare_revisions(&revision, &kept_revision);
    if (order == 0) {
        /* Break the tie by content, so that the order of the inputs does not matter. */
        char *text = record_print(type, record), *kept_text = record_print(type, kept);
        order = strcmp(text, kept_text);
        free(text);
        free(kept_text);
    }
    return order > 0;
}

struct update {
    const struct record_type *type;
    const void *record;
};

void join_results(struct results *into, struct results *from) {
    if (into->by_id.count == 0) {
        results_free(into);
        *into = *from;
        *from = (struct results){0};
        return;
    }
    /* Compare every record before adding any, because a new point makes its curve look newer. */
    VEC(struct update) updates = {0};
    for (const struct record_type *const *type = results_types; *type; type++)
        for (size_t i = 0; i < results_count(from, *type); i++)
            if (is_update(into, from, *type, results_at(from, *type, i)))
                vec_push(&updates, (struct update){*type, results_at(from, *type, i)});
    for (size_t i = 0; i < updates.count; i++)
        results_put(into, updates.at[i].type,
                    record_copy(updates.at[i].type, updates.at[i].record));
    free(updates.at);
    results_free(from);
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
