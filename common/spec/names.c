#include "common/spec/names.h"

#include "common/util/map.h"

enum {
    MAX_PARTS = 16
};

/* The key under which an entry holds how many folders its name must have, until names_assign. */
static const char FOLDERS[] = "name_folders";

struct unnamed {
    struct spec_model *model;
    char *path;            /* its parts are separated by slashes */
    char *candidate;       /* the last few parts of the path */
    struct unnamed *first; /* with this candidate; it holds the next two for all of them */
    size_t clashes, numbered;
};

struct naming {
    struct map taken; /* name -> model */
    VEC(struct unnamed) unnamed;
};

static char *full_path(const struct spec_model *model) {
    const char *kind = model_kinds[model->kind].name;
    const char *text = json_text(model->entry, kind, kind);
    const char *dot = strrchr(text, '.'), *slash = strrchr(text, '/'), *colon = strrchr(text, ':');
    if (model->kind == MODEL_PYTHON && colon) {
        bool is_file = colon - text > 3 && text_starts_with(colon - 3, ".py");
        return text_format("%.*s/%s", (int)(colon - text) - (is_file ? 3 : 0), text, colon + 1);
    }
    if (model->kind == MODEL_HUB) { /* its dots are part of its name, and a last slash is not */
        size_t length = strlen(text);
        while (length > 1 && text[length - 1] == '/')
            length--;
        return text_format("%.*s", (int)length, text);
    }
    bool has_suffix = dot && dot > (slash ? slash + 1 : text);
    return has_suffix ? text_format("%.*s", (int)(dot - text), text) : text_copy(text);
}

void names_keep_folders(cJSON *entry, const char *inner_path) {
    int folders = 0;
    for (const char *at = inner_path + strspn(inner_path, "/"); *at; at++)
        folders += *at == '/';
    cJSON_AddNumberToObject(entry, FOLDERS, folders);
}

static char *candidate(const struct unnamed *unnamed, int parts) {
    parts += (int)json_integer(unnamed->model->entry, FOLDERS, 0);
    const char *start = unnamed->path + strlen(unnamed->path);
    while (start > unnamed->path && (start[-1] != '/' || --parts > 0))
        start--;
    const char *prefix = json_text(unnamed->model->entry, NAMES_PREFIX, "");
    return text_format("%s%s%s", prefix, *prefix ? "/" : "", start);
}

/* Does nothing if the name is taken. */
static void give_name(struct naming *naming, struct spec_model *model, const char *name) {
    if (map_get(&naming->taken, name))
        return;
    cJSON_DeleteItemFromObjectCaseSensitive(model->entry, NAMES_PREFIX);
    cJSON_DeleteItemFromObjectCaseSensitive(model->entry, FOLDERS);
    model->name = cJSON_AddStringToObject(model->entry, "name", name)->valuestring;
    map_put(&naming->taken, name, model);
}

/* Sets each unnamed model's `candidate`, `first` and `clashes` for its last `parts` parts. */
static void find_candidates(struct naming *naming, int parts) {
    struct map firsts = {0};
    for (size_t i = 0; i < naming->unnamed.count; i++) {
        struct unnamed *one = &naming->unnamed.at[i];
        if (one->model->name)
            continue;
        free(one->candidate);
        one->candidate = candidate(one, parts);
        one->clashes = 0;
        if (!(one->first = map_get(&firsts, one->candidate)))
            map_put(&firsts, one->candidate, one->first = one);
        one->first->clashes++;
    }
    map_free(&firsts);
}

/* ONNX Runtime's converter writes model.ort beside model.onnx. The former then keeps its suffix. */
static void tell_formats_apart(struct naming *naming) {
    struct map others = {0};
    for (int ort = 0; ort <= 1; ort++)
        for (size_t i = 0; i < naming->unnamed.count; i++) {
            struct unnamed *one = &naming->unnamed.at[i];
            const char *file = json_text(one->model->entry, model_kinds[MODEL_ONNX].name, "");
            if (text_matches("*.ort", file) != ort)
                continue;
            if (!ort) {
                map_put(&others, one->path, one);
            } else if (map_get(&others, one->path)) {
                free(one->path);
                one->path = text_copy(file);
            }
        }
    map_free(&others);
}

static void name_the_rest(struct naming *naming) {
    tell_formats_apart(naming);
    for (int parts = 1; parts <= MAX_PARTS; parts++) {
        find_candidates(naming, parts);
        for (size_t i = 0; i < naming->unnamed.count; i++) {
            struct unnamed *one = &naming->unnamed.at[i];
            if (!one->model->name && one->clashes == 1)
                give_name(naming, one->model, one->candidate);
        }
    }
    /* Those with the same path as another become NAME, NAME-2 and so on. */
    find_candidates(naming, 1);
    for (size_t i = 0; i < naming->unnamed.count; i++) {
        struct unnamed *one = &naming->unnamed.at[i];
        while (!one->model->name) {
            size_t number = ++one->first->numbered;
            char *name = text_format(number == 1 ? "%s" : "%s-%zu", one->candidate, number);
            give_name(naming, one->model, name);
            free(name);
        }
    }
}

/* Reserves a given name, or queues the model. `path` replaces the model's own, unless NULL. */
static bool add_model(struct naming *naming, struct spec_model *model, const char *path,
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

bool names_assign(struct spec_models *models, struct spec_models *canaries, struct fault *fault) {
    struct naming naming = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < models->count; i++)
        ok = add_model(&naming, &models->at[i], NULL, fault);
    for (size_t i = 0; ok && i < canaries->count; i++)
        ok = add_model(&naming, &canaries->at[i], "canary", fault);
    name_the_rest(&naming);
    for (size_t i = 0; i < naming.unnamed.count; i++) {
        free(naming.unnamed.at[i].path);
        free(naming.unnamed.at[i].candidate);
    }
    free(naming.unnamed.at);
    map_free(&naming.taken);
    return ok;
}
