/* Models' names. One that is made up is the shortest end of the model's path that no other has, so
 * that it does not depend on the models' order. */
#include <stdint.h>

#include "common/spec/reader.h"

enum {
    MAX_PARTS = 16
};

struct unnamed {
    struct spec_model *model;
    char *path;      /* its parts are separated by slashes */
    char *candidate; /* in this round */
    size_t twins;    /* models with this candidate; counted in the first of them */
};

struct naming {
    struct map taken; /* name -> model */
    VEC(struct unnamed) unnamed;
};

static char *full_path(const struct spec_model *model) {
    const char *kind = keys_kind_name(model->kind);
    const char *text = json_text(model->entry, kind, kind);
    const char *dot = strrchr(text, '.'), *slash = strrchr(text, '/'), *colon = strrchr(text, ':');
    if (model->kind == MODEL_PYTHON && colon) {
        bool is_file = colon - text > 3 && text_starts_with(colon - 3, ".py");
        return text_format("%.*s/%s", (int)(colon - text) - (is_file ? 3 : 0), text, colon + 1);
    }
    bool has_suffix = dot && dot > (slash ? slash + 1 : text);
    return has_suffix ? text_format("%.*s", (int)(dot - text), text) : text_copy(text);
}

static char *candidate(const struct unnamed *unnamed, int parts) {
    const char *start = unnamed->path + strlen(unnamed->path);
    while (start > unnamed->path && (start[-1] != '/' || --parts > 0))
        start--;
    const char *prefix = json_text(unnamed->model->entry, NAMES_PREFIX, "");
    return text_format("%s%s%s", prefix, *prefix ? "/" : "", start);
}

static void give_name(struct naming *naming, struct spec_model *model, const char *name) {
    cJSON_DeleteItemFromObjectCaseSensitive(model->entry, NAMES_PREFIX);
    model->name = cJSON_AddStringToObject(model->entry, "name", name)->valuestring;
    map_put(&naming->taken, name, model);
}

/* Names those whose last few parts are theirs alone. */
static void name_distinct(struct naming *naming, int parts) {
    struct map firsts = {0};
    for (size_t i = 0; i < naming->unnamed.count; i++) {
        struct unnamed *one = &naming->unnamed.at[i];
        if (one->model->name)
            continue;
        free(one->candidate);
        one->candidate = candidate(one, parts);
        one->twins = 0;
        if (!map_get(&firsts, one->candidate))
            map_put(&firsts, one->candidate, one);
        ((struct unnamed *)map_get(&firsts, one->candidate))->twins++;
    }
    for (size_t i = 0; i < naming->unnamed.count; i++) {
        struct unnamed *one = &naming->unnamed.at[i];
        if (!one->model->name && one->twins == 1 && !map_get(&naming->taken, one->candidate))
            give_name(naming, one->model, one->candidate);
    }
    map_free(&firsts);
}

/* The rest have the same path as another, and become NAME, NAME-2 and so on. */
static void name_by_number(struct naming *naming) {
    struct map firsts = {0};
    for (size_t i = 0; i < naming->unnamed.count; i++) {
        struct unnamed *one = &naming->unnamed.at[i];
        if (one->model->name)
            continue;
        char *stem = candidate(one, 1);
        if (!map_get(&firsts, stem)) {
            map_put(&firsts, stem, one);
            one->twins = 0;
        }
        size_t *number = &((struct unnamed *)map_get(&firsts, stem))->twins;
        while (!one->model->name) {
            char *name = ++*number == 1 ? text_copy(stem) : text_format("%s-%zu", stem, *number);
            if (!map_get(&naming->taken, name))
                give_name(naming, one->model, name);
            free(name);
        }
        free(stem);
    }
    map_free(&firsts);
}

/* `path` is what to make a name from; NULL for the model's own. */
static bool enter(struct naming *naming, struct spec_model *model, const char *path,
                  struct fault *fault) {
    const cJSON *name = json_get(model->entry, "name");
    if (!name) {
        vec_push(&naming->unnamed,
                 (struct unnamed){model, .path = path ? text_copy(path) : full_path(model)});
        return true;
    }
    const struct spec_model *first = map_get(&naming->taken, name->valuestring);
    if (first)
        return fault_at(fault, name,
                        "duplicate model name \"%s\", first given on line %d; rename one",
                        name->valuestring, fault_line_of(json_get(first->entry, "name")));
    model->name = name->valuestring;
    map_put(&naming->taken, model->name, model);
    return true;
}

static void name_the_rest(struct naming *naming) {
    for (int parts = 1; parts <= MAX_PARTS; parts++)
        name_distinct(naming, parts);
    name_by_number(naming);
}

bool names_assign(struct reader *reader) {
    struct spec *spec = reader->spec;
    struct naming naming = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < spec->models.count; i++)
        ok = enter(&naming, &spec->models.at[i], NULL, &reader->fault);
    for (size_t i = 0; ok && i < spec->canaries.count; i++)
        ok = enter(&naming, &spec->canaries.at[i], "canary", &reader->fault);
    if (ok)
        name_the_rest(&naming);
    for (size_t i = 0; i < naming.unnamed.count; i++) {
        free(naming.unnamed.at[i].path);
        free(naming.unnamed.at[i].candidate);
    }
    free(naming.unnamed.at);
    map_free(&naming.taken);
    return ok;
}
