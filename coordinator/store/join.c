#include "coordinator/store/join.h"

#include <math.h>

#include "common/util/json.h"

/* Records carry no revision, but each only moves one way. These are the marks of how far a copy has
 * come, the weightiest first; NAN is the least. */
struct age {
    double marks[5];
};

static struct age curve_age(const struct curve *curve) {
    if (!curve)
        return (struct age){{NAN}};
    return (struct age){{curve->planned, (double)curve->points.count,
                         curve->status != CURVE_PARTIAL, *curve->versions != '\0'}};
}

/* A point's role may change either way until its curve ends, so the later curve's copy counts. */
static struct age point_age(const struct results *results, const struct point *point) {
    struct age curve = curve_age(results_find(results, &curve_type, point->curve));
    return (struct age){{(point->flags & FLAG_SUPERSEDED) != 0, curve.marks[0], curve.marks[1],
                         curve.marks[2], curve.marks[3]}};
}

static struct age age_of(const struct results *results, const struct record_type *type,
                         const void *record) {
    if (type == &run_type) {
        /* An early copy of a live run's file has no lease, and so reads as killed. */
        const struct run *run = record;
        return (struct age){{run->ended, run->outcome != RUN_KILLED, (double)run->points_measured}};
    }
    if (type == &device_type)
        return (struct age){{(double)((const struct device *)record)->state}};
    if (type == &curve_type)
        return curve_age(record);
    if (type == &point_type)
        return point_age(results, record);
    if (type == &task_record_type) {
        const struct task_record *task = record;
        return (struct age){{task->started, (double)task->deaths, !task->flying}};
    }
    return (struct age){{((const struct progress *)record)->updated}};
}

static int compare_ages(const struct age *a, const struct age *b) {
    for (size_t i = 0; i < COUNT_OF(a->marks); i++) {
        double x = fmax(a->marks[i], -INFINITY), y = fmax(b->marks[i], -INFINITY);
        if (x != y)
            return x < y ? -1 : 1;
    }
    return 0;
}

static char *record_text(const struct record_type *type, const void *record) {
    cJSON *json = record_to_json(type, record);
    char *text = json_print(json);
    cJSON_Delete(json);
    return text;
}

static bool is_news(const struct results *into, const struct results *from,
                    const struct record_type *type, const void *record) {
    const void *kept = results_find(into, type, results_id_of(record));
    if (!kept)
        return true;
    struct age age = age_of(from, type, record), kept_age = age_of(into, type, kept);
    int order = compare_ages(&age, &kept_age);
    if (order == 0) {
        /* Any fixed choice will do, so that the order of the sets does not matter. */
        char *text = record_text(type, record), *kept_text = record_text(type, kept);
        order = strcmp(text, kept_text);
        free(text);
        free(kept_text);
    }
    return order > 0;
}

struct news {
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
    /* All is judged before anything is added, since adding changes the ages. */
    VEC(struct news) news = {0};
    for (const struct record_type *const *type = results_types; *type; type++)
        for (size_t i = 0; i < results_count(from, *type); i++)
            if (is_news(into, from, *type, results_at(from, *type, i)))
                vec_push(&news, (struct news){*type, results_at(from, *type, i)});
    for (size_t i = 0; i < news.count; i++)
        results_put(into, news.at[i].type, record_copy(news.at[i].type, news.at[i].record));
    free(news.at);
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
