/* From a document to a spec: the command line's settings, the top level's defaults, patterns of
 * files, and the canaries. */
#include "common/spec/spec.h"

#include <strings.h>

#include "common/spec/document.h"
#include "common/spec/reader.h"
#include "common/util/file.h"

enum role {
    ROLE_MODEL,
    ROLE_CANARY,
    ROLE_BUILT_IN_CANARY
};

static bool normalize(const struct shape *shape, cJSON *item, struct reader *reader) {
    return shape_normalize(shape, item, NULL,
                           &(struct shape_check){&reader->source->strategies, &reader->fault});
}

static bool find_kind(const cJSON *own, enum model_kind *kind, struct fault *fault) {
    const cJSON *found = NULL;
    for (enum model_kind each = 0; each < (enum model_kind)KEYS_KIND_COUNT; each++) {
        const cJSON *value = json_get(own, keys_kind_name(each));
        if (value && found)
            return fault_at(fault, value, "has both \"%s\" and \"%s\"; make it two models",
                            found->string, value->string);
        if (value) {
            found = value;
            *kind = each;
        }
    }
    if (found)
        return true;
    struct text kinds = {0};
    for (enum model_kind each = 0; each < (enum model_kind)KEYS_KIND_COUNT; each++)
        text_addf(&kinds, "%s%s", each ? ", " : "", keys_kind_name(each));
    (void)fault_at(fault, own, "does not say what to run; add one of the keys %s", kinds.data);
    free(kinds.data);
    return false;
}

static bool check_keys_apply(const cJSON *own, enum model_kind kind, struct fault *fault) {
    for (const struct key *key = keys_of_model.more_keys; key->name; key++)
        if (!keys_apply(key, kind) && json_get(own, key->name))
            return fault_at(fault, json_get(own, key->name),
                            "\"%s\" has no meaning for %s models; remove it", key->name,
                            keys_kind_name(kind));
    return true;
}

static void set_members(cJSON *object, const cJSON *members) {
    const cJSON *member;
    cJSON_ArrayForEach (member, members)
        json_set(object, member->string, cJSON_Duplicate(member, true));
}

static void override_top(cJSON *top, const cJSON *settings) {
    const cJSON *setting;
    cJSON_ArrayForEach (setting, settings) {
        if (text_equal(setting->string, "dims") && json_get(top, "dims"))
            set_members(json_get(top, "dims"), setting);
        else
            json_set(top, setting->string, cJSON_Duplicate(setting, true));
    }
}

/* Takes from an entry what would hide the command line's settings, which now stand at the top. */
static void override_entry(cJSON *own, enum model_kind kind, const cJSON *settings) {
    const cJSON *setting;
    cJSON_ArrayForEach (setting, settings) {
        const char *key = setting->string;
        if (text_equal(key, "dims") && json_get(own, key)) {
            set_members(json_get(own, key), setting);
        } else if (!text_equal(key, "backends")) {
            cJSON_DeleteItemFromObjectCaseSensitive(own, key);
        } else if (backends_any_fits(setting, kind)) {
            cJSON_DeleteItemFromObjectCaseSensitive(own, key);
            /* It is as good as a default now: the new list may lack it. */
            const char *baseline = json_text(own, "baseline", "");
            const cJSON *name = setting->child;
            while (name && strcasecmp(name->valuestring, baseline) != 0)
                name = name->next;
            if (!name)
                cJSON_DeleteItemFromObjectCaseSensitive(own, "baseline");
        }
    }
}

/* The entry refers to the document's values, so that a long default costs no memory a model. */
static cJSON *with_defaults(cJSON *own, enum model_kind kind, enum role role, cJSON *top) {
    cJSON *entry = cJSON_CreateObject(), *member;
    fault_mark_line(entry, fault_line_of(own));
    cJSON_ArrayForEach (member, own) {
        if (role == ROLE_MODEL && !text_equal(member->string, keys_kind_name(kind)))
            cJSON_AddItemReferenceToObject(entry, member->string, member);
        else
            cJSON_AddItemToObject(entry, member->string, cJSON_Duplicate(member, true));
    }
    for (const struct key *key = keys_of_model.more_keys; key->name; key++) {
        bool inherits = role == ROLE_MODEL || (role == ROLE_CANARY && key->for_canary);
        if (inherits && keys_apply(key, kind) && !json_get(own, key->name) &&
            json_get(top, key->name))
            cJSON_AddItemReferenceToObject(entry, key->name, json_get(top, key->name));
    }
    return entry;
}

static bool add_model(cJSON *own, enum model_kind kind, cJSON *entry, struct reader *reader) {
    struct spec *spec = reader->spec;
    vec_push(&spec->models, (struct spec_model){.kind = kind, .entry = entry});
    if (spec->models.count > SPEC_MAX_MODELS)
        return fault_at(&reader->fault, own,
                        "the spec passes the limit of %d models here; split it", SPEC_MAX_MODELS);
    return model_read(&spec->models.at[spec->models.count - 1], own, reader);
}

/* A model for each file that the entry's `onnx` matches. */
static bool add_matching_models(cJSON *own, struct reader *reader) {
    const cJSON *pattern = json_get(own, "onnx");
    struct strings paths = {0};
    bool ok = sources_match(pattern, "onnx", &paths, reader);
    for (size_t i = 0; ok && i < paths.count; i++) {
        cJSON *entry = with_defaults(own, MODEL_ONNX, ROLE_MODEL, reader->spec->json);
        cJSON_SetValuestring(json_get(entry, "onnx"), paths.at[i]);
        if (paths.count > 1 && json_get(entry, "name"))
            json_set(entry, NAMES_PREFIX, cJSON_DetachItemFromObjectCaseSensitive(entry, "name"));
        ok = add_model(own, MODEL_ONNX, entry, reader);
    }
    strings_free(&paths);
    return ok;
}

static bool read_entry(cJSON *own, enum role role, struct reader *reader) {
    struct spec *spec = reader->spec;
    enum model_kind kind = MODEL_ONNX;
    const cJSON *canary = cJSON_GetObjectItem(own, "canary");
    if (canary)
        return fault_at(&reader->fault, canary,
                        "\"canary\" belongs at the top level; move it there");
    if (!normalize(&keys_of_model, own, reader) || !find_kind(own, &kind, &reader->fault) ||
        !check_keys_apply(own, kind, &reader->fault))
        return false;
    if (role == ROLE_MODEL) {
        override_entry(own, kind, reader->source->settings);
        if (kind == MODEL_ONNX)
            return add_matching_models(own, reader);
        return add_model(own, kind, with_defaults(own, kind, role, spec->json), reader);
    }
    if (kind != MODEL_COMMAND && !backends_tidy(json_get(own, "backends"), &reader->fault))
        return false;
    cJSON *entry = with_defaults(own, kind, role, spec->json);
    canary_constrain(entry);
    vec_push(&spec->canaries, (struct spec_model){.kind = kind, .entry = entry});
    return model_read(&spec->canaries.at[spec->canaries.count - 1], own, reader);
}

static bool read_models(struct reader *reader) {
    cJSON *own, *models = json_get(reader->spec->json, "models");
    size_t index = 0;
    cJSON_ArrayForEach (own, models) {
        if (!read_entry(own, ROLE_MODEL, reader)) {
            const char *name = cJSON_GetStringValue(cJSON_GetObjectItem(own, "name"));
            if (name)
                return error_wrap(reader->fault.error, "models[%zu] \"%.200s\"", index, name);
            return reader->source->name && error_wrap(reader->fault.error, "models[%zu]", index);
        }
        index++;
    }
    return true;
}

static bool read_built_in_canaries(bool for_health, struct reader *reader) {
    cJSON *own, *entries = canary_built_in(for_health);
    bool ok = true;
    cJSON_ArrayForEach (own, entries)
        ok = ok && read_entry(own, ROLE_BUILT_IN_CANARY, reader);
    cJSON_Delete(entries);
    return ok;
}

static bool read_canary(struct reader *reader) {
    cJSON *own = json_get(reader->spec->json, "canary");
    reader->spec->canary_named = cJSON_IsObject(own);
    if (reader->spec->canary_named)
        return read_entry(own, ROLE_CANARY, reader) || error_wrap(reader->fault.error, "canary");
    return cJSON_IsFalse(own) || read_built_in_canaries(false, reader);
}

/* A spec's own list may be shared with other specs, but a flag that changes nothing is a slip. */
static bool check_named_backends_fit(struct reader *reader) {
    const cJSON *names = json_get(reader->source->settings, "backends");
    for (size_t i = 0; names && i < reader->spec->models.count; i++)
        if (backends_any_fits(names, reader->spec->models.at[i].kind))
            return true;
    return !names || fault_on_line(&reader->fault, 0,
                                   "--backends names none that runs these models; `batchsweep "
                                   "backends` lists what each runs");
}

static bool read_document(struct reader *reader) {
    cJSON *top = reader->spec->json;
    if (!top || !normalize(&keys_of_spec, top, reader))
        return false;
    override_top(top, reader->source->settings);
    return backends_tidy(json_get(top, "backends"), &reader->fault) && read_models(reader) &&
           backends_check_baseline(reader) && check_named_backends_fit(reader) &&
           read_canary(reader);
}

static struct reader reader_start(const struct spec_source *source, struct spec *spec,
                                  struct error *error) {
    char *resolved = realpath(source->folder, NULL);
    *spec = (struct spec){.folder = resolved ? resolved : path_absolute(source->folder),
                          .file_hashes = memory_new(1, sizeof *spec->file_hashes)};
    struct reader reader = {source, spec, {error, 0}, .fallbacks = cJSON_CreateObject()};
    for (const struct key *key = keys_of_model.more_keys; key->name; key++)
        if (key->fallback)
            json_set(reader.fallbacks, key->name, cJSON_Parse(key->fallback));
    return reader;
}

static bool reader_finish(struct reader *reader, bool ok) {
    cJSON_Delete(reader->fallbacks);
    if (ok && names_assign(reader))
        return true;
    const char *name = reader->source->name;
    if (name && reader->fault.line)
        return error_wrap(reader->fault.error, "%s:%d", name, reader->fault.line);
    return name && error_wrap(reader->fault.error, "%s", name);
}

bool spec_parse(const void *bytes, size_t length, const struct spec_source *source,
                struct spec *spec, struct error *error) {
    struct reader reader = reader_start(source, spec, error);
    spec->json = document_parse(bytes, length, &reader.fault);
    return reader_finish(&reader, read_document(&reader));
}

bool spec_from_files(const struct strings *paths, const struct spec_source *source,
                     struct spec *spec, struct error *error) {
    struct reader reader = reader_start(source, spec, error);
    spec->json = cJSON_CreateObject();
    cJSON *models = cJSON_AddArrayToObject(spec->json, "models");
    for (size_t i = 0; i < paths->count; i++) {
        cJSON *entry = cJSON_CreateObject();
        cJSON_AddStringToObject(entry, "onnx", paths->at[i]);
        cJSON_AddItemToArray(models, entry);
    }
    return reader_finish(&reader, read_document(&reader));
}

bool spec_for_health(const struct spec_source *source, struct spec *spec, struct error *error) {
    struct reader reader = reader_start(source, spec, error);
    spec->json = cJSON_CreateObject();
    cJSON_AddTrueToObject(spec->json, "health");
    spec->canary_named = true;
    return reader_finish(&reader, read_built_in_canaries(true, &reader));
}

bool spec_check_setting(cJSON *setting, const struct spec_strategies *strategies,
                        struct error *error) {
    struct fault fault = {error, 0};
    const struct key *key = shape_find_key(&keys_of_spec, setting->string);
    return shape_normalize(key->shape, setting, key->name,
                           &(struct shape_check){strategies, &fault}) &&
           (!text_equal(key->name, "backends") || backends_tidy(setting, &fault));
}

void spec_free(struct spec *spec) {
    for (size_t i = 0; i < spec->models.count; i++)
        model_free(&spec->models.at[i]);
    for (size_t i = 0; i < spec->canaries.count; i++)
        model_free(&spec->canaries.at[i]);
    free(spec->models.at);
    free(spec->canaries.at);
    cJSON_Delete(spec->json);
    free(spec->folder);
    if (spec->file_hashes) {
        map_free(&spec->file_hashes->by_path);
        strings_free(&spec->file_hashes->hashes);
    }
    free(spec->file_hashes);
    *spec = (struct spec){0};
}
