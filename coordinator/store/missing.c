#include "coordinator/store/missing.h"

#include <math.h>

#include "common/util/json.h"
#include "common/util/sort.h"
#include "coordinator/store/latest_parts.h"

enum {
    MAX_LISTED = 12
};

/* Items joined by commas, of which only the first few are shown. */
struct listing {
    struct text text;
    size_t count;
};

#define listing_add(listing, ...)                                                                  \
    ((listing)->count++ < MAX_LISTED ? text_add_item(&(listing)->text, ", ", __VA_ARGS__) : (void)0)

static char *listing_take(struct listing *listing) {
    if (listing->count > MAX_LISTED)
        text_addf(&listing->text, " and %zu more", listing->count - MAX_LISTED);
    return text_take(&listing->text);
}

/* The runs on one class of device. */
struct class_runs {
    const char *name;
    const struct run *latest; /* it knows what the spec asks for */
    double since;             /* when the first run began that was asked for the same */
};

static bool are_asked_the_same(const struct run *a, const struct run *b) {
    return text_equal(a->spec, b->spec) && fmax(a->fresh_since, 0) == fmax(b->fresh_since, 0);
}

static int newest_first(const void *left, const void *right) {
    const struct run *a = *(const struct run *const *)left, *b = *(const struct run *const *)right;
    return ORDER(fmax(b->started, 0), fmax(a->started, 0));
}

static struct class_runs runs_on(const struct results *results, const char *device_class) {
    VEC(const struct run *) runs = {0};
    for (size_t i = 0; i < results->devices.count; i++) {
        const struct run *run = results_find(results, &run_type, results->devices.at[i]->run);
        if (run && text_equal(results->devices.at[i]->device_class, device_class))
            vec_push(&runs, run);
    }
    struct class_runs found = {.name = device_class};
    if (runs.count)
        qsort(runs.at, runs.count, sizeof *runs.at, newest_first);
    for (size_t i = 0; i < runs.count && (!i || are_asked_the_same(runs.at[i], runs.at[0])); i++)
        found = (struct class_runs){device_class, runs.at[0], runs.at[i]->started};
    free(runs.at);
    return found;
}

static void add_line(struct listing *models, const char *state, const char *device_class,
                     struct strings *lines) {
    char *names = listing_take(models);
    if (models->count)
        strings_take(lines, text_format("%s on %s for %s", state, device_class, names));
    free(names);
}

static bool is_planned_later(const struct curve *curve, const struct curve *other) {
    return !other || curve->planned > other->planned;
}

static void add_class(const struct results *results, struct class_runs runs,
                      struct strings *lines) {
    struct map by_model = {0}, by_identity = {0}, listed = {0};
    struct strings identities = {0}, others = {0};
    for (size_t i = 0; i < results->curves.count; i++) {
        struct curve *curve = results->curves.at[i];
        if (curve->kind == CURVE_CANARY || !text_equal(curve->device_class, runs.name))
            continue;
        char *identity = curve_identity(curve);
        strings_take(&identities, identity);
        if (is_planned_later(curve, map_get(&by_identity, identity)))
            map_put(&by_identity, identity, curve);
        if (is_planned_later(curve, map_get(&by_model, curve->model)))
            map_put(&by_model, curve->model, curve);
    }
    struct listing absent = {0}, old = {0}, unfinished = {0};
    for (size_t i = 0; i < identities.count; i++) {
        struct curve *curve = map_get(&by_identity, identities.at[i]);
        if (curve->status != CURVE_PARTIAL || curve->planned < runs.since ||
            map_get(&listed, curve->model))
            continue;
        map_put(&listed, curve->model, curve);
        listing_add(&unfinished, "%s", curve->model);
    }
    cJSON *by_class = cJSON_Parse(runs.latest->other_parts);
    json_read_strings(json_get(by_class, runs.name), &others);
    for (size_t i = 0; i < others.count; i++) {
        const struct curve *curve = map_get(&by_model, others.at[i]);
        if (!curve || curve->planned < runs.since)
            listing_add(curve ? &old : &absent, "%s", others.at[i]);
    }
    add_line(&absent, "no results", runs.name, lines);
    add_line(&unfinished, "unfinished curves", runs.name, lines);
    add_line(&old, "only results from before the latest spec or --fresh", runs.name, lines);
    cJSON_Delete(by_class);
    strings_free(&others);
    strings_free(&identities);
    map_free(&listed);
    map_free(&by_identity);
    map_free(&by_model);
}

static void add_models(const struct results *results, struct strings *lines) {
    struct strings classes = {0};
    for (size_t i = 0; i < results->devices.count; i++) {
        const struct device *device = results->devices.at[i];
        const struct run *run = results_find(results, &run_type, device->run);
        if (run && run->shards && !strings_has(&classes, device->device_class))
            strings_add(&classes, device->device_class);
    }
    strings_sort(&classes);
    for (size_t i = 0; i < classes.count; i++) {
        struct class_runs runs = runs_on(results, classes.at[i]);
        if (runs.latest && runs.latest->shards)
            add_class(results, runs, lines);
    }
    strings_free(&classes);
}

static void add_unstarted(const struct part_set *set, struct strings *lines) {
    struct listing absent = {0};
    for (size_t i = 0; i < set->count; i++)
        if (!set->runs[i])
            listing_add(&absent, "%zu", i);
    struct text line = {0};
    char *numbers = listing_take(&absent);
    if (set->count > 1)
        text_addf(&line, "part%s %s of ", text_plural(absent.count), numbers);
    text_addf(&line, "job %.*s", (int)strcspn(set->job->name, ";"), set->job->name);
    if (*set->name)
        text_addf(&line, " (%s)", set->name);
    text_addf(&line, " %s not started", absent.count == 1 ? "has" : "have");
    if (absent.count)
        strings_add(lines, line.data);
    free(numbers);
    free(line.data);
}

void missing_describe(const char *path, const struct results *results, struct strings *lines) {
    add_models(results, lines);
    struct submission submission = submission_read(path);
    struct latest_parts parts = latest_parts_find(results, &submission);
    for (size_t i = 0; i < parts.count; i++)
        if (parts.at[i].job)
            add_unstarted(&parts.at[i], lines);
    latest_parts_free(&parts);
    submission_free(&submission);
}
