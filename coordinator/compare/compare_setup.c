#include "coordinator/compare/compare_setup.h"

#include <inttypes.h>

#include "common/util/json.h"

enum {
    MAX_VALUES_SHOWN = 4
};

/* One thing about a class, such as its driver, and the values that each side has for it. */
struct aspect {
    char *device_class, *what;
    struct strings values[SIDE_COUNT];
    struct map has[SIDE_COUNT];
};

struct survey {
    VEC(struct aspect *) aspects;
    struct map by_name;
    enum compare_side side; /* whose facts are being added */
};

static void add_fact(struct survey *survey, const char *device_class, const char *what,
                     const char *value) {
    if (!*value)
        return;
    char *name = text_format("%s\x1f%s", device_class, what);
    struct aspect *aspect = map_get(&survey->by_name, name);
    if (!aspect) {
        aspect = memory_new(1, sizeof *aspect);
        aspect->device_class = text_copy(device_class);
        aspect->what = text_copy(what);
        vec_push(&survey->aspects, aspect);
        map_put(&survey->by_name, name, aspect);
    }
    free(name);
    if (!map_get(&aspect->has[survey->side], value)) {
        map_put(&aspect->has[survey->side], value, aspect);
        strings_add(&aspect->values[survey->side], value);
    }
}

static void add_versions(struct survey *survey, const char *device_class, const char *json) {
    cJSON *versions = cJSON_Parse(json);
    const cJSON *version;
    cJSON_ArrayForEach (version, versions) {
        char *printed = json_print(version);
        if (version->string)
            add_fact(survey, device_class, version->string,
                     cJSON_IsString(version) ? version->valuestring : printed);
        free(printed);
    }
    cJSON_Delete(versions);
}

static void add_device(struct survey *survey, const struct results *results,
                       const struct device *device) {
    const struct run *run = results_find(results, &run_type, device->run);
    char *threads = text_format("%" PRId64, device->threads);
    add_fact(survey, device->device_class, "driver", device->driver);
    add_fact(survey, device->device_class, "devices", device->device);
    add_fact(survey, device->device_class, "threads", device->kind == DEVICE_CPU ? threads : "");
    add_fact(survey, device->device_class, "batchsweep", run ? run->version : "");
    add_versions(survey, device->device_class, device->libraries);
    free(threads);
}

/* Versions count only where both sides have the curve: a backend that one side lacks shows as a
 * change already. */
static void survey_side(struct survey *survey, const struct results *results,
                        const struct comparison *comparison) {
    struct map seen = {0};
    for (size_t i = 0; i < comparison->changes.count; i++) {
        const struct change *change = &comparison->changes.at[i];
        const struct curve *curve = change->curves[survey->side];
        if (!curve)
            continue;
        add_fact(survey, "", "device classes", curve->device_class);
        if (!change->curves[SIDE_BASE] || !change->curves[SIDE_NEW])
            continue;
        add_versions(survey, curve->device_class, curve->versions);
        for (size_t j = 0; j < curve->points.count; j++) {
            struct device *device = results_device_of(results, curve->points.at[j]);
            if (device && !map_get(&seen, device->id)) {
                map_put(&seen, device->id, device);
                add_device(survey, results, device);
            }
        }
    }
    map_free(&seen);
}

/* The side's values, with those that the other side lacks first. Says whether there are such. */
static bool list_values(const struct aspect *aspect, enum compare_side side, char **list) {
    const struct strings *values = &aspect->values[side];
    struct text text = {0};
    size_t shown = 0;
    bool differs = false;
    for (int shared = 0; shared < 2; shared++) {
        for (size_t i = 0; i < values->count && shown < MAX_VALUES_SHOWN; i++) {
            if ((map_get(&aspect->has[!side], values->at[i]) != NULL) != shared)
                continue;
            text_addf(&text, "%s%s", shown++ ? ", " : "", values->at[i]);
            differs |= !shared;
        }
    }
    if (shown < values->count)
        text_addf(&text, " and %zu more", values->count - shown);
    *list = text_take(&text);
    return differs;
}

/* Frees the aspect. */
static void conclude(struct aspect *aspect, struct comparison *comparison) {
    struct difference difference = {aspect->device_class, aspect->what, {NULL}};
    bool differs = false;
    for (enum compare_side side = SIDE_BASE; side < SIDE_COUNT; side++)
        differs |= list_values(aspect, side, &difference.values[side]);
    if (differs)
        vec_push(&comparison->differences, difference);
    else
        compare_difference_free(&difference);
    for (enum compare_side side = SIDE_BASE; side < SIDE_COUNT; side++) {
        strings_free(&aspect->values[side]);
        map_free(&aspect->has[side]);
    }
    free(aspect);
}

void compare_difference_free(struct difference *difference) {
    free(difference->device_class);
    free(difference->what);
    free(difference->values[SIDE_BASE]);
    free(difference->values[SIDE_NEW]);
}

void compare_setups(const struct compare_input inputs[SIDE_COUNT], struct comparison *comparison) {
    struct survey survey = {0};
    for (survey.side = SIDE_BASE; survey.side < SIDE_COUNT; survey.side++)
        survey_side(&survey, &inputs[survey.side].results, comparison);
    for (size_t i = 0; i < survey.aspects.count; i++)
        conclude(survey.aspects.at[i], comparison);
    free(survey.aspects.at);
    map_free(&survey.by_name);
}
