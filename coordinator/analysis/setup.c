#include "coordinator/analysis/setup.h"

#include <inttypes.h>

#include "common/util/json.h"

enum {
    MAX_VALUES_SHOWN = 4
};

struct setup_property {
    char *scope, *what;
    struct strings values;
    struct map has;
};

static char *property_name(const char *scope, const char *what) {
    return text_format("%s\x1f%s", scope, what);
}

void setup_add(struct setup *setup, const char *scope, const char *what, const char *value) {
    if (!*value)
        return;
    char *name = property_name(scope, what);
    struct setup_property *property = map_get(&setup->by_name, name);
    if (!property) {
        property = memory_new(1, sizeof *property);
        property->scope = text_copy(scope);
        property->what = text_copy(what);
        vec_push(&setup->properties, property);
        map_put(&setup->by_name, name, property);
    }
    free(name);
    if (!map_get(&property->has, value)) {
        map_put(&property->has, value, property);
        strings_add(&property->values, value);
    }
}

static void add_versions(struct setup *setup, const char *scope, const char *json) {
    cJSON *versions = cJSON_Parse(json);
    const cJSON *version;
    cJSON_ArrayForEach (version, versions) {
        char *printed = json_print(version);
        if (version->string)
            setup_add(setup, scope, version->string,
                      cJSON_IsString(version) ? version->valuestring : printed);
        free(printed);
    }
    cJSON_Delete(versions);
}

static void add_device(struct setup *setup, const char *scope, const struct results *results,
                       const struct device *device) {
    const struct run *run = results_find(results, &run_type, device->run);
    char *threads = text_format("%" PRId64, device->threads);
    char *power_limit = text_format("%g W", device->power_limit_w);
    setup_add(setup, scope, "driver", device->driver);
    setup_add(setup, scope, SETUP_DEVICES, device->device);
    setup_add(setup, scope, "threads", device->kind == DEVICE_CPU ? threads : "");
    setup_add(setup, scope, SETUP_POWER_LIMIT, device->power_limit_w > 0 ? power_limit : "");
    setup_add(setup, scope, "batchsweep", run ? run->version : "");
    add_versions(setup, scope, device->libraries);
    free(power_limit);
    free(threads);
}

void setup_add_curve(struct setup *setup, const char *scope, const struct results *results,
                     const struct curve *curve) {
    struct map seen = {0};
    add_versions(setup, scope, curve->versions);
    for (size_t i = 0; i < curve->points.count; i++) {
        struct device *device = results_device_of(results, curve->points.at[i]);
        if (device && !map_get(&seen, device->id)) {
            map_put(&seen, device->id, device);
            add_device(setup, scope, results, device);
        }
    }
    map_free(&seen);
}

void setup_free(struct setup *setup) {
    for (size_t i = 0; i < setup->properties.count; i++) {
        struct setup_property *property = setup->properties.at[i];
        strings_free(&property->values);
        map_free(&property->has);
        free(property->scope);
        free(property->what);
        free(property);
    }
    free(setup->properties.at);
    map_free(&setup->by_name);
    *setup = (struct setup){0};
}

char *setup_key(const struct setup *setup) {
    struct text key = {0};
    for (size_t i = 0; i < setup->properties.count; i++) {
        const struct setup_property *property = setup->properties.at[i];
        for (size_t j = 0; j < property->values.count; j++)
            if (!text_equal(property->what, SETUP_DEVICES))
                text_addf(&key, "%s\x1f%s\x1f%s\x1e", property->scope, property->what,
                          property->values.at[j]);
    }
    return text_take(&key);
}

static const struct setup_property absent;

static const struct setup_property *counterpart(const struct setup_property *property,
                                                const struct setup *other) {
    char *name = property_name(property->scope, property->what);
    const struct setup_property *found = map_get(&other->by_name, name);
    free(name);
    return found ? found : &absent;
}

/* Lists the values, starting with those that the other lacks. Sets *differs if it lacks any. */
static char *list_values(const struct setup_property *property, const struct setup_property *other,
                         bool *differs) {
    const struct strings *values = &property->values;
    struct text text = {0};
    size_t shown = 0;
    for (int shared = 0; shared < 2; shared++) {
        for (size_t i = 0; i < values->count && shown < MAX_VALUES_SHOWN; i++) {
            if ((map_get(&other->has, values->at[i]) != NULL) != shared)
                continue;
            text_addf(&text, "%s%s", shown++ ? ", " : "", values->at[i]);
            *differs |= !shared;
        }
    }
    if (shown < values->count)
        text_addf(&text, " and %zu more", values->count - shown);
    return text_take(&text);
}

static void add_difference(const struct setup_property *first, const struct setup_property *second,
                           struct setup_differences *differences) {
    const struct setup_property *named = first == &absent ? second : first;
    if ((first == &absent || second == &absent) && text_equal(named->what, SETUP_POWER_LIMIT))
        return;
    bool differs = false;
    char *first_values = list_values(first, second, &differs);
    char *second_values = list_values(second, first, &differs);
    if (differs) {
        vec_push(differences, (struct setup_difference){text_copy(named->scope),
                                                        text_copy(named->what),
                                                        {first_values, second_values}});
    } else {
        free(first_values);
        free(second_values);
    }
}

void setup_compare(const struct setup *first, const struct setup *second,
                   struct setup_differences *differences) {
    for (size_t i = 0; i < first->properties.count; i++)
        add_difference(first->properties.at[i], counterpart(first->properties.at[i], second),
                       differences);
    for (size_t i = 0; i < second->properties.count; i++)
        if (counterpart(second->properties.at[i], first) == &absent)
            add_difference(&absent, second->properties.at[i], differences);
}

void setup_differences_free(struct setup_differences *differences) {
    for (size_t i = 0; i < differences->count; i++) {
        free(differences->at[i].scope);
        free(differences->at[i].what);
        free(differences->at[i].values[0]);
        free(differences->at[i].values[1]);
    }
    free(differences->at);
    *differences = (struct setup_differences){0};
}
