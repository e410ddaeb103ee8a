#include "coordinator/history/causes.h"

#include <inttypes.h>

#include "common/util/json.h"
#include "coordinator/history/level.h"

enum {
    MAX_VALUE_BYTES = 120
};

static void add_difference(struct setup_differences *differences, const char *what, char *before,
                           char *after) {
    vec_push(differences,
             (struct setup_difference){text_copy(""), text_copy(what), {before, after}});
}

/* Nested settings are named by their path, as in "options.threads". */
static void add_settings(struct setup *setup, const char *prefix, const cJSON *object) {
    const cJSON *member;
    cJSON_ArrayForEach (member, object) {
        char *name = text_format("%s%s%s", prefix, member->string ? member->string : "",
                                 cJSON_IsObject(member) ? "." : "");
        if (cJSON_IsObject(member)) {
            add_settings(setup, name, member);
        } else {
            char *printed = json_print(member);
            setup_add(setup, "", name, cJSON_IsString(member) ? member->valuestring : printed);
            free(printed);
        }
        free(name);
    }
}

static void compare_settings(const struct night *const nights[2],
                             struct setup_differences *differences) {
    struct setup sides[2] = {0};
    for (int side = 0; side < 2; side++) {
        cJSON *settings = cJSON_Parse(nights[side]->settings);
        add_settings(&sides[side], "setting ", settings);
        cJSON_Delete(settings);
    }
    setup_compare(&sides[0], &sides[1], differences);
    setup_free(&sides[1]);
    setup_free(&sides[0]);
}

void causes_between(const struct night *before, const struct night *after,
                    struct setup_differences *differences) {
    struct setup_differences all = {0};
    if (before->setup != after->setup)
        setup_compare(before->setup, after->setup, &all);
    if (before->content != after->content)
        add_difference(&all, "model files", text_format("%.8s", before->content),
                       text_format("%.8s", after->content));
    size_t reported = all.count;
    if (before->settings != after->settings)
        compare_settings((const struct night *[]){before, after}, &all);
    for (size_t i = 0; i < all.count; i++) {
        const struct setup_difference *each = &all.at[i];
        /* A probe that did not start reported no versions, which does not mean that they went. */
        bool unknown = i < reported && !*each->values[1] && level_has_failed(after);
        if (!unknown && !text_equal(each->what, SETUP_DEVICES))
            add_difference(differences, each->what, text_abridge(each->values[0], MAX_VALUE_BYTES),
                           text_abridge(each->values[1], MAX_VALUE_BYTES));
    }
    setup_differences_free(&all);
}

/* Where a few nights ran, from one night on in one direction. */
static struct strings places_from(const struct curve_history *curve, size_t night, bool forwards,
                                  bool hosts) {
    struct strings places = {0};
    bool of_failure = curve->levels[night].failed;
    for (size_t seen = 0; night < curve->nights.count && seen < TREND_LASTING;
         night = forwards ? night + 1 : night - 1) {
        const struct night *each = curve->nights.at[night];
        bool failed_there = of_failure && each->failed.batch;
        const struct night_size *source = failed_there ? &each->failed : each->source;
        if (!source || curve->levels[night].outlier)
            continue;
        const char *place = hosts ? source->host : source->device;
        if (*place && !strings_has(&places, place))
            strings_add(&places, place);
        seen++;
    }
    return places;
}

static char *joined(const struct strings *strings) {
    struct text text = {0};
    for (size_t i = 0; i < strings->count; i++)
        text_add_item(&text, ", ", "%s", strings->at[i]);
    return text_take(&text);
}

/* A move is no news if every night has another place, as on a large cluster. And a place that ran
 * at both levels shows that the change is not due to it. */
static bool compare_places(const struct curve_history *curve, const struct trend_change *change,
                           bool hosts, struct setup_differences *differences) {
    struct strings before = places_from(curve, change->after, false, hosts);
    struct strings after = places_from(curve, change->latest, true, hosts);
    bool moved = before.count && after.count &&
                 (before.count < TREND_LASTING || after.count < TREND_LASTING);
    for (size_t i = 0; i < after.count; i++)
        moved = moved && !strings_has(&before, after.at[i]);
    if (moved)
        add_difference(differences, hosts ? "hosts" : SETUP_DEVICES, joined(&before),
                       joined(&after));
    strings_free(&after);
    strings_free(&before);
    return moved;
}

static char *describe_failure(const struct night *night, int64_t batch) {
    if (!level_has_failed(night) && !level_is_cut_off(night, batch))
        return text_copy("");
    return night->failed.batch
               ? text_format("%s at batch %" PRId64, point_status_names[night->failure],
                             night->failed.batch)
               : text_copy("failed");
}

static bool differ_in(const struct night *a, const struct night *b, const char *what) {
    struct setup_differences differences = {0};
    bool found = false;
    causes_between(a, b, &differences);
    for (size_t i = 0; i < differences.count; i++)
        found = found || text_equal(differences.at[i].what, what);
    setup_differences_free(&differences);
    return found;
}

/* Whether it also differs between each two of the few nights on either side of the change, as the
 * version of a nightly build does. */
static bool changes_nightly(const struct curve_history *curve, const struct trend_change *change,
                            const char *what) {
    size_t pairs = 0;
    for (int forwards = 0; forwards < 2; forwards++) {
        const struct night *previous = NULL;
        for (size_t i = forwards ? change->latest : change->after, seen = 0;
             i < curve->nights.count && seen < TREND_LASTING; i = forwards ? i + 1 : i - 1) {
            const struct night *night = curve->nights.at[i];
            if (!night->source)
                continue;
            if (previous && !differ_in(previous, night, what))
                return false;
            pairs += previous != NULL;
            previous = night;
            seen++;
        }
    }
    return pairs >= TREND_LASTING - 1;
}

void causes_of_change(const struct curve_history *curve, const struct trend_change *change,
                      struct setup_differences *differences) {
    const struct night *before = curve->nights.at[change->after];
    const struct night *after = curve->nights.at[change->latest];
    if (level_has_failed(after) ||
        level_is_cut_off(before, curve->batch) != level_is_cut_off(after, curve->batch))
        add_difference(differences, "failure", describe_failure(before, curve->batch),
                       describe_failure(after, curve->batch));
    struct setup_differences all = {0};
    causes_between(before, after, &all);
    for (const struct setup_difference *each = all.at; each != all.at + all.count; each++)
        if (!changes_nightly(curve, change, each->what))
            add_difference(differences, each->what, text_copy(each->values[0]),
                           text_copy(each->values[1]));
    setup_differences_free(&all);
    if (!compare_places(curve, change, true, differences))
        compare_places(curve, change, false, differences);
}
