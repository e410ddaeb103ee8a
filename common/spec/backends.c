/* Which backends measure a model, and which of them is its baseline. */
#include <strings.h>

#include "common/spec/reader.h"

static const struct backend *find_in_any_case(const char *name) {
    const struct backend *backend;
    for (size_t i = 0; (backend = backend_at(i)); i++)
        if (strcasecmp(backend->name, name) == 0)
            break;
    return backend;
}

static void add_fitting(enum model_kind kind, struct strings *names) {
    for (size_t i = 0; backend_at(i); i++)
        if (backend_fits(backend_at(i), kind))
            strings_add(names, backend_at(i)->name);
}

static bool refuse_name(const cJSON *name, const char *key, const char *problem,
                        const struct strings *choices, struct fault *fault) {
    char *cure = shape_suggest(name->valuestring, (const char *const *)choices->at, choices->count);
    (void)fault_at(fault, name, "%s: \"%.60s\" %s; %s", key, name->valuestring, problem, cure);
    free(cure);
    return false;
}

static bool tidy_name(cJSON *name, const char *key, struct fault *fault) {
    const struct backend *backend = find_in_any_case(name->valuestring);
    if (backend)
        return cJSON_SetValuestring(name, backend->name);
    struct strings all = {0};
    while (backend_at(all.count))
        strings_add(&all, backend_at(all.count)->name);
    refuse_name(name, key, "is an unknown backend", &all, fault);
    strings_free(&all);
    return false;
}

bool backends_tidy(cJSON *names, struct fault *fault) {
    cJSON *name;
    cJSON_ArrayForEach (name, names)
        if (!tidy_name(name, "backends", fault))
            return false;
    return true;
}

bool backends_any_fits(const cJSON *names, enum model_kind kind) {
    const cJSON *name;
    cJSON_ArrayForEach (name, names)
        if (backend_fits(backend_find(name->valuestring), kind))
            return true;
    return false;
}

static bool check_all_fit(const cJSON *names, enum model_kind kind, struct fault *fault) {
    const cJSON *name;
    cJSON_ArrayForEach (name, names) {
        if (backend_fits(backend_find(name->valuestring), kind))
            continue;
        struct text fitting = {0};
        for (size_t i = 0; backend_at(i); i++)
            if (backend_fits(backend_at(i), kind))
                text_addf(&fitting, "%s%s", fitting.length ? ", " : "", backend_at(i)->name);
        (void)fault_at(fault, name, "backends: \"%s\" does not run %s models; choose from %s",
                       name->valuestring, keys_kind_name(kind), fitting.data);
        free(fitting.data);
        return false;
    }
    return true;
}

static bool read_baseline(struct spec_model *model, const cJSON *own, struct fault *fault) {
    const cJSON *named = json_get(model->entry, "baseline");
    model->baseline = "";
    if (!named)
        return true;
    int (*compare)(const char *, const char *) = model->kind == MODEL_COMMAND ? strcmp : strcasecmp;
    for (size_t i = 0; i < model->backends.count; i++)
        if (compare(model->backends.at[i], named->valuestring) == 0)
            model->baseline = model->backends.at[i];
    return *model->baseline || !json_get(own, "baseline") ||
           refuse_name(named, "baseline", "is not one of the model's backends", &model->backends,
                       fault);
}

bool backends_read(struct spec_model *model, cJSON *own, struct reader *reader) {
    bool labels = model->kind == MODEL_COMMAND;
    cJSON *own_names = json_get(own, "backends");
    if (!labels && !(backends_tidy(own_names, &reader->fault) &&
                     check_all_fit(own_names, model->kind, &reader->fault)))
        return false;
    const cJSON *name, *names = labels ? own_names : json_get(model->entry, "backends");
    cJSON_ArrayForEach (name, names)
        if ((labels || backend_fits(backend_find(name->valuestring), model->kind)) &&
            !strings_has(&model->backends, name->valuestring))
            strings_add(&model->backends, name->valuestring);
    model->backends_named = labels || model->backends.count;
    if (!model->backends.count && labels)
        strings_add(&model->backends, "command");
    else if (!model->backends.count)
        add_fitting(model->kind, &model->backends);
    if (json_get(model->entry, "backends"))
        json_set(model->entry, "backends", json_from_strings(&model->backends));
    return read_baseline(model, own, &reader->fault);
}

bool backends_check_baseline(struct reader *reader) {
    cJSON *named = json_get(reader->spec->json, "baseline");
    for (size_t i = 0; named && i < reader->spec->models.count; i++)
        if (strings_has(&reader->spec->models.at[i].backends, named->valuestring))
            return true;
    return !named || tidy_name(named, "baseline", &reader->fault);
}
