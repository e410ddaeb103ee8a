#include "coordinator/store/missing.h"

#include "common/util/json.h"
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

static char *key_of(const char *model, const char *device_class) {
    return text_format("%s\x1f%s", model, device_class);
}

static void add_class(const char *device_class, const struct run *run, const struct map *stored,
                      struct strings *lines) {
    cJSON *by_class = cJSON_Parse(run->other_parts);
    struct strings models = {0};
    struct listing absent = {0};
    json_read_strings(json_get(by_class, device_class), &models);
    for (size_t i = 0; i < models.count; i++) {
        char *key = key_of(models.at[i], device_class);
        if (!map_get(stored, key))
            listing_add(&absent, "%s", models.at[i]);
        free(key);
    }
    char *names = listing_take(&absent);
    if (absent.count)
        strings_take(lines, text_format("no results on %s for %s", device_class, names));
    free(names);
    strings_free(&models);
    cJSON_Delete(by_class);
}

/* A class's latest run knows what its spec asks for. */
static void add_models(const struct results *results, struct strings *lines) {
    struct map latest = {0}, stored = {0};
    struct strings classes = {0};
    for (size_t i = 0; i < results->devices.count; i++) {
        const char *name = results->devices.at[i]->device_class;
        struct run *run = results_find(results, &run_type, results->devices.at[i]->run),
                   *other = map_get(&latest, name);
        if (run && !other)
            strings_add(&classes, name);
        if (run && (!other || run->started > other->started))
            map_put(&latest, name, run);
    }
    for (size_t i = 0; i < results->curves.count; i++) {
        char *key = key_of(results->curves.at[i]->model, results->curves.at[i]->device_class);
        map_put(&stored, key, results->curves.at[i]);
        free(key);
    }
    strings_sort(&classes);
    for (size_t i = 0; i < classes.count; i++)
        add_class(classes.at[i], map_get(&latest, classes.at[i]), &stored, lines);
    strings_free(&classes);
    map_free(&stored);
    map_free(&latest);
}

static void add_set(const struct part_set *set, size_t count, bool started, struct strings *lines) {
    struct listing open = {0};
    for (size_t i = 0; i < count; i++) {
        const struct run *run = set->runs[i];
        if (started ? run && !run_is_done(run) : !run)
            listing_add(&open, "%zu", i);
    }
    struct text line = {0};
    char *numbers = listing_take(&open);
    if (count > 1)
        text_addf(&line, "part%s %s of ", text_plural(open.count), numbers);
    if (set->job)
        text_addf(&line, "job %.*s", (int)strcspn(set->job->name, ";"), set->job->name);
    if (*set->name)
        text_addf(&line, set->job ? " (%s)" : "the sweep on %s", set->name);
    text_addf(&line, " %s not %s", open.count == 1 ? "has" : "have",
              started ? "finished" : "started");
    if (open.count)
        strings_add(lines, line.data);
    free(numbers);
    free(line.data);
}

void missing_describe(const char *path, const struct results *results, struct strings *lines) {
    add_models(results, lines);
    struct submission submission = submission_read(path);
    struct latest_parts parts = latest_parts_find(results, &submission);
    for (size_t i = 0; i < parts.sets.count; i++) {
        add_set(&parts.sets.at[i], parts.count, true, lines);
        /* By hand, a part may be left out because it has nothing to do. */
        if (parts.sets.at[i].job)
            add_set(&parts.sets.at[i], parts.count, false, lines);
    }
    latest_parts_free(&parts);
    submission_free(&submission);
}
