#include "coordinator/compare/compare_setup.h"

#include <inttypes.h>

#include "coordinator/output/json_row.h"

enum {
    MAX_VALUES_SHOWN = 4
};

/* A property of a class, such as its driver, and the values that each side has for it. */
struct property {
    char *device_class, *what;
    struct strings values[SIDE_COUNT];
    struct map has[SIDE_COUNT];
};

struct setups {
    VEC(struct property *) properties;
    struct map by_name;
    enum compare_side side; /* the side that is being added */
};

static void add_value(struct setups *setups, const char *device_class, const char *what,
                      const char *value) {
    if (!*value)
        return;
    char *name = text_format("%s\x1f%s", device_class, what);
    struct property *property = map_get(&setups->by_name, name);
    if (!property) {
        property = memory_new(1, sizeof *property);
        property->device_class = text_copy(device_class);
        property->what = text_copy(what);
        vec_push(&setups->properties, property);
        map_put(&setups->by_name, name, property);
    }
    free(name);
    if (!map_get(&property->has[setups->side], value)) {
        map_put(&property->has[setups->side], value, property);
        strings_add(&property->values[setups->side], value);
    }
}

static void add_versions(struct setups *setups, const char *device_class, const char *json) {
    cJSON *versions = cJSON_Parse(json);
    const cJSON *version;
    cJSON_ArrayForEach (version, versions) {
        char *printed = json_print(version);
        if (version->string)
            add_value(setups, device_class, version->string,
                      cJSON_IsString(version) ? version->valuestring : printed);
        free(printed);
    }
    cJSON_Delete(versions);
}

static void add_device(struct setups *setups, const struct results *results,
                       const struct device *device) {
    const struct run *run = results_find(results, &run_type, device->run);
    char *threads = text_format("%" PRId64, device->threads);
    add_value(setups, device->device_class, "driver", device->driver);
    add_value(setups, device->device_class, "devices", device->device);
    add_value(setups, device->device_class, "threads", device->kind == DEVICE_CPU ? threads : "");
    add_value(setups, device->device_class, "batchsweep", run ? run->version : "");
    add_versions(setups, device->device_class, device->libraries);
    free(threads);
}

/* Versions count only for curves that both sides have, because the others are already listed as
 * added or missing. */
static void add_side(struct setups *setups, const struct results *results,
                     const struct comparison *comparison) {
    struct map seen = {0};
    for (size_t i = 0; i < comparison->changes.count; i++) {
        const struct change *change = &comparison->changes.at[i];
        const struct curve *curve = change->curves[setups->side];
        if (!curve)
            continue;
        add_value(setups, "", "device classes", curve->device_class);
        if (!change->curves[SIDE_BASE] || !change->curves[SIDE_NEW])
            continue;
        add_versions(setups, curve->device_class, curve->versions);
        for (size_t j = 0; j < curve->points.count; j++) {
            struct device *device = results_device_of(results, curve->points.at[j]);
            if (device && !map_get(&seen, device->id)) {
                map_put(&seen, device->id, device);
                add_device(setups, results, device);
            }
        }
    }
    map_free(&seen);
}

/* Lists the side's values, starting with those that the other side lacks. True if it lacks any. */
static bool list_values(const struct property *property, enum compare_side side, char **list) {
    const struct strings *values = &property->values[side];
    struct text text = {0};
    size_t shown = 0;
    bool differs = false;
    for (int shared = 0; shared < 2; shared++) {
        for (size_t i = 0; i < values->count && shown < MAX_VALUES_SHOWN; i++) {
            if ((map_get(&property->has[!side], values->at[i]) != NULL) != shared)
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

/* Adds a row if the sides differ, and frees the property. */
static void add_difference(cJSON *rows, struct property *property) {
    char *base, *now;
    bool differs = list_values(property, SIDE_BASE, &base);
    differs |= list_values(property, SIDE_NEW, &now);
    if (differs) {
        cJSON *row = json_append_object(rows);
        json_row_text(row, "device_class", property->device_class);
        cJSON_AddStringToObject(row, "what", property->what);
        json_row_text(row, "base", base);
        json_row_text(row, "new", now);
    }
    for (enum compare_side side = SIDE_BASE; side < SIDE_COUNT; side++) {
        strings_free(&property->values[side]);
        map_free(&property->has[side]);
    }
    free(base);
    free(now);
    free(property->device_class);
    free(property->what);
    free(property);
}

void compare_setup_add_rows(const struct comparison *comparison, cJSON *rows) {
    struct setups setups = {0};
    for (setups.side = SIDE_BASE; setups.side < SIDE_COUNT; setups.side++)
        add_side(&setups, &comparison->inputs[setups.side].results, comparison);
    for (size_t i = 0; i < setups.properties.count; i++)
        add_difference(rows, setups.properties.at[i]);
    free(setups.properties.at);
    map_free(&setups.by_name);
}
