#include "common/spec/spec.h"

#include <strings.h>

#include "common/spec/canary.h"
#include "common/spec/document.h"
#include "common/spec/groups.h"
#include "common/spec/hub_entry.h"
#include "common/spec/keys.h"
#include "common/spec/names.h"
#include "common/spec/onnx_entry.h"
#include "common/spec/operand.h"
#include "common/spec/sources.h"
#include "common/spec/variants.h"
#include "common/util/file.h"

enum role {
    ROLE_MODEL,
    ROLE_CANARY,
    ROLE_BUILT_IN_CANARY
};

struct reader {
    const struct spec_source *source;
    struct spec *spec;
    struct fault fault;
    cJSON *passed_by;                      /* see onnx_entry_adapt */
    bool among_several;                    /* see struct sources */
    double curves, points, expanded_bytes; /* totals so far, for the limits */
};

static struct sources sources_of(struct reader *reader) {
    return (struct sources){reader->spec->folder, reader->source->name != NULL,
                            reader->among_several, &reader->fault};
}

static bool any_backend_fits(const cJSON *names, enum model_kind kind) {
    const cJSON *name;
    cJSON_ArrayForEach (name, names)
        if (backend_fits(backend_find(name->valuestring), kind))
            return true;
    return false;
}

static bool normalize(const struct shape *shape, cJSON *item, struct reader *reader) {
    return shape_normalize(shape, item, NULL,
                           &(struct shape_check){&reader->source->strategies, &reader->fault});
}

static bool find_kind(const cJSON *written, enum model_kind *kind, struct fault *fault) {
    const cJSON *found = NULL;
    for (enum model_kind each = 0; each < MODEL_KIND_COUNT; each++) {
        const cJSON *value = json_get(written, model_kinds[each].name);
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
    (void)fault_at(fault, written, "does not say what to run; add one of the keys");
    for (enum model_kind each = 0; each < MODEL_KIND_COUNT; each++)
        error_append(fault->error, "%s %s", each ? "," : "", model_kinds[each].name);
    return false;
}

static bool check_keys_apply(const cJSON *written, enum model_kind kind, struct fault *fault) {
    for (const struct key *key = keys_of_model.more_keys; key->name; key++)
        if (!keys_apply(key, kind) && json_get(written, key->name))
            return fault_at(fault, json_get(written, key->name),
                            "\"%s\" has no meaning for %s models; remove it", key->name,
                            model_kinds[kind].name);
    return true;
}

/* A flag that sets some names of a map, as --dim does, leaves the other names alone. */
static bool merges(const cJSON *setting) {
    return shape_find_key(&keys_of_spec, setting->string)->shape->kind == SHAPE_MAP ||
           text_equal(setting->string, "generate");
}

static void override_top(cJSON *top, const cJSON *settings) {
    const cJSON *setting;
    cJSON_ArrayForEach (setting, settings) {
        if (merges(setting) && cJSON_IsObject(json_get(top, setting->string)))
            keys_set_all(json_get(top, setting->string), setting, true);
        else
            json_set(top, setting->string, cJSON_Duplicate(setting, true));
    }
}

/* Whether the ONNX backends of --backends apply to this `python` model. They do if it is exported
 * anyway, or if the command line names no other model that they could be meant for. */
static bool exports_by_flag(cJSON *written, const cJSON *names, const struct reader *reader) {
    cJSON *own = json_get(written, "backends");
    const cJSON *other;
    if (!any_backend_fits(names, MODEL_ONNX))
        return false;
    if (reader->source->name)
        return keys_normalize_backends(own, &(struct fault){&(struct error){0}, 0}) &&
               any_backend_fits(own, MODEL_ONNX);
    cJSON_ArrayForEach (other, json_get(reader->spec->json, "models"))
        if (json_get(other, model_kinds[MODEL_ONNX].name))
            return false;
    return true;
}

/* A model's own list must fit it, so it gets those of the names that do. */
static void set_own_backends(cJSON *written, const cJSON *names) {
    const cJSON *name;
    cJSON_ArrayForEach (name, names)
        if (backend_can_run(backend_find(name->valuestring), MODEL_PYTHON))
            json_append(written, "backends", cJSON_CreateString(name->valuestring));
}

/* The command line's settings are now top-level defaults. Removes the keys that would hide them. */
static void override_entry(cJSON *written, enum model_kind kind, const struct reader *reader) {
    const cJSON *setting, *settings = reader->source->settings;
    bool exports =
        kind == MODEL_PYTHON && exports_by_flag(written, json_get(settings, "backends"), reader);
    cJSON_ArrayForEach (setting, settings) {
        const char *key = setting->string;
        if (merges(setting) && cJSON_IsFalse(json_get(written, key)))
            continue; /* lengths are not meant for a model that must not generate */
        if (merges(setting) && cJSON_IsObject(json_get(written, key))) {
            keys_set_all(json_get(written, key), setting, true);
        } else if (!text_equal(key, "backends")) {
            cJSON_DeleteItemFromObjectCaseSensitive(written, key);
        } else if (exports || any_backend_fits(setting, kind)) {
            cJSON_DeleteItemFromObjectCaseSensitive(written, key);
            if (exports)
                set_own_backends(written, setting);
            /* Drop the model's baseline if the new list of backends lacks it. */
            const char *baseline = json_text(written, "baseline", "");
            const cJSON *name = setting->child;
            while (name && strcasecmp(name->valuestring, baseline) != 0)
                name = name->next;
            if (!name)
                cJSON_DeleteItemFromObjectCaseSensitive(written, "baseline");
        }
    }
}

/* The entry refers to the document's values, so that a long default is not copied per model. */
static cJSON *with_defaults(cJSON *written, enum model_kind kind, enum role role, cJSON *top) {
    cJSON *entry = cJSON_CreateObject(), *member;
    fault_mark_line(entry, fault_line_of(written));
    cJSON_ArrayForEach (member, written) {
        if (role == ROLE_MODEL && !text_equal(member->string, model_kinds[kind].name))
            cJSON_AddItemReferenceToObject(entry, member->string, member);
        else
            cJSON_AddItemToObject(entry, member->string, cJSON_Duplicate(member, true));
    }
    for (const struct key *key = keys_of_model.more_keys; key->name; key++) {
        bool inherits = role == ROLE_MODEL || (role == ROLE_CANARY && key->for_canary);
        if (inherits && keys_apply(key, kind) && !json_get(written, key->name) &&
            json_get(top, key->name))
            cJSON_AddItemReferenceToObject(entry, key->name, json_get(top, key->name));
    }
    return entry;
}

static bool check_totals(const struct spec_model *model, struct reader *reader) {
    double curves = (double)(model->curves.count * model->gpus.count);
    reader->curves += curves;
    reader->points += curves * (double)model->batch_sizes.count;
    for (size_t i = 0; i < model->files.count; i++)
        reader->expanded_bytes += (double)strlen(model->files.at[i]);
    const char *format = "the spec passes the limit of %d %s here; %s, or split it";
    if (reader->spec->models.count > SPEC_MAX_MODELS)
        return fault_at(&reader->fault, model->entry, format, SPEC_MAX_MODELS, "models",
                        "name fewer");
    if (reader->curves > SPEC_MAX_CURVES)
        return fault_at(&reader->fault, model->entry, format, SPEC_MAX_CURVES, "curves",
                        "name fewer backends, variants or GPU counts");
    return reader->points <= SPEC_MAX_POINTS ||
           fault_at(&reader->fault, model->entry, format, SPEC_MAX_POINTS, "points",
                    "list fewer batch_sizes");
}

static bool fetch(struct spec_model *model, const cJSON *written, cJSON *identity,
                  struct generate_offer *offer, struct reader *reader) {
    const struct spec_source *source = reader->source;
    struct error error = {0};
    if (source->fetching == SPEC_FETCH_NOTHING)
        return true;
    cJSON *axes = hub_entry_fetch(model, reader->spec->folder, identity, offer, &error);
    if (axes)
        onnx_entry_keep_dims(model->entry, axes, written, source->settings, reader->passed_by);
    else
        model->unavailable = text_copy(error.message);
    cJSON_Delete(axes);
    bool is_only_model = cJSON_GetArraySize(json_get(reader->spec->json, "models")) == 1;
    return !model->unavailable || (source->fetching == SPEC_FETCH_ANY && !is_only_model) ||
           fault_at(&reader->fault, json_get(written, "hub"), "%s", error.message);
}

static bool add_model(struct spec_models *list, cJSON *written, enum model_kind kind, cJSON *entry,
                      struct reader *reader) {
    vec_push(list, (struct spec_model){.kind = kind, .entry = entry});
    struct spec_model *model = &list->at[list->count - 1];
    struct sources sources = sources_of(reader);
    cJSON *identity = cJSON_CreateObject();
    if (kind == MODEL_ONNX)
        onnx_entry_adapt(model, sources.folder, written, reader->source->settings,
                         reader->passed_by, identity);
    struct generate_offer offer = {0};
    bool ok = (kind != MODEL_HUB || fetch(model, written, identity, &offer, reader)) &&
              generate_read(model, written, reader->spec->json, offer, &reader->fault) &&
              model_read(model, written, &reader->source->strategies, &reader->expanded_bytes,
                         &reader->fault) &&
              sources_read(&sources, model, identity) && check_totals(model, reader);
    if (ok)
        model->identity = fingerprint_identity(model, identity);
    cJSON_Delete(identity);
    return ok;
}

static bool add_model_per_file(cJSON *written, enum model_kind kind, struct reader *reader) {
    const char *key = model_kinds[kind].name;
    struct sources sources = sources_of(reader);
    struct strings paths = {0};
    const cJSON *given = json_get(written, key);
    bool is_operand = !reader->source->name;
    bool is_folder = is_operand && operand_kind(given->valuestring) == OPERAND_FOLDER;
    bool ok = is_folder ? operand_list_folder(given->valuestring, &paths, reader->fault.error)
                        : sources_match(&sources, given, key, &paths);
    reader->among_several =
        paths.count > 1 || (is_operand && json_get(reader->spec->json, "models")->child->next);
    for (size_t i = 0; ok && i < paths.count; i++) {
        cJSON *entry = with_defaults(written, kind, ROLE_MODEL, reader->spec->json);
        cJSON_SetValuestring(json_get(entry, key), paths.at[i]);
        if (paths.count > 1 && json_get(entry, "name"))
            json_set(entry, NAMES_PREFIX, cJSON_DetachItemFromObjectCaseSensitive(entry, "name"));
        if (is_folder)
            names_keep_folders(entry, paths.at[i] + strlen(given->valuestring));
        ok = add_model(&reader->spec->models, written, kind, entry, reader);
    }
    reader->among_several = false;
    strings_free(&paths);
    return ok;
}

static bool read_entry(cJSON *written, enum role role, struct reader *reader) {
    struct spec *spec = reader->spec;
    enum model_kind kind = MODEL_ONNX;
    const cJSON *canary = cJSON_GetObjectItem(written, "canary");
    if (canary)
        return fault_at(&reader->fault, canary,
                        "\"canary\" belongs at the top level; move it there");
    if (!normalize(&keys_of_model, written, reader) || !find_kind(written, &kind, &reader->fault) ||
        !check_keys_apply(written, kind, &reader->fault))
        return false;
    if (role == ROLE_MODEL) {
        override_entry(written, kind, reader);
        if (model_kinds[kind].is_file)
            return add_model_per_file(written, kind, reader);
        return add_model(&spec->models, written, kind,
                         with_defaults(written, kind, role, spec->json), reader);
    }
    cJSON *entry = with_defaults(written, kind, role, spec->json);
    canary_constrain(entry);
    return add_model(&spec->canaries, written, kind, entry, reader);
}

static bool read_models(struct reader *reader) {
    cJSON *written, *models = json_get(reader->spec->json, "models");
    size_t index = 0;
    cJSON_ArrayForEach (written, models) {
        if (!read_entry(written, ROLE_MODEL, reader)) {
            const char *name = cJSON_GetStringValue(cJSON_GetObjectItem(written, "name"));
            if (name)
                return error_wrap(reader->fault.error, "models[%zu] \"%.200s\"", index, name);
            return reader->source->name && error_wrap(reader->fault.error, "models[%zu]", index);
        }
        index++;
    }
    return true;
}

static bool read_built_in_canaries(bool for_health, struct reader *reader) {
    cJSON *written, *entries = canary_built_in(for_health);
    bool ok = true;
    cJSON_ArrayForEach (written, entries)
        ok = ok && read_entry(written, ROLE_BUILT_IN_CANARY, reader);
    cJSON_Delete(entries);
    return ok;
}

static bool read_canary(struct reader *reader) {
    cJSON *written = json_get(reader->spec->json, "canary");
    reader->spec->canary_named = cJSON_IsObject(written);
    if (reader->spec->canary_named)
        return read_entry(written, ROLE_CANARY, reader) ||
               error_wrap(reader->fault.error, "canary");
    return cJSON_IsFalse(written) || read_built_in_canaries(false, reader);
}

/* A top-level baseline is a built-in backend, or a label of a model with its own probe. */
static bool check_baseline(struct reader *reader) {
    cJSON *named = json_get(reader->spec->json, "baseline");
    for (size_t i = 0; named && i < reader->spec->models.count; i++)
        if (strings_has(&reader->spec->models.at[i].backends, named->valuestring))
            return true;
    return keys_normalize_backends(named, &reader->fault);
}

/* A spec's list of backends may fit no model, but a --backends that fits none is a mistake. */
static bool check_named_backends_fit(struct reader *reader) {
    const cJSON *names = json_get(reader->source->settings, "backends");
    for (size_t i = 0; names && i < reader->spec->models.count; i++) {
        const struct spec_model *model = &reader->spec->models.at[i];
        if ((any_backend_fits(names, model->kind) &&
             (model->backends_named || !model->generates)) ||
            (model->exported && any_backend_fits(names, MODEL_ONNX)))
            return true;
    }
    return !names || fault_on_line(&reader->fault, 0,
                                   "--backends names none that runs these models; `batchsweep "
                                   "backends` lists what each runs, and a `python` model is "
                                   "exported only if its own `backends` name an ONNX one");
}

/* A top-level `vary` or a flag must be of use to some model. */
static bool check_shared_settings(struct reader *reader) {
    const struct spec_models *models = &reader->spec->models;
    unsigned kinds = 0;
    bool takes_options = false;
    for (size_t i = 0; i < models->count; i++) {
        kinds |= 1U << models->at[i].kind;
        takes_options |= model_kinds[models->at[i].kind].takes_options;
    }
    const cJSON *setting;
    cJSON_ArrayForEach (setting, reader->source->settings) {
        unsigned fitting = shape_find_key(&keys_of_spec, setting->string)->models;
        if (fitting && !(fitting & kinds))
            return fault_on_line(&reader->fault, 0, "--%s has no meaning for these models",
                                 setting->string);
    }
    return takes_options ||
           variants_check_options(json_get(reader->spec->json, "vary"), &reader->fault);
}

static bool read_document(struct reader *reader) {
    cJSON *top = reader->spec->json;
    if (!top || !normalize(&keys_of_spec, top, reader))
        return false;
    override_top(top, reader->source->settings);
    return keys_normalize_backends(json_get(top, "backends"), &reader->fault) &&
           read_models(reader) &&
           onnx_entry_check_names(&reader->spec->models, reader->passed_by, &reader->fault) &&
           check_baseline(reader) && check_named_backends_fit(reader) &&
           generate_check_shared(&reader->spec->models, top, reader->source->settings,
                                 &reader->fault) &&
           check_shared_settings(reader) && read_canary(reader);
}

static struct reader reader_start(const struct spec_source *source, struct spec *spec,
                                  struct error *error) {
    char *resolved = realpath(source->folder, NULL);
    *spec = (struct spec){.folder = resolved ? resolved : path_absolute(source->folder),
                          .file_cache = memory_new(1, sizeof *spec->file_cache)};
    return (struct reader){source, spec, .fault = {error, 0}, cJSON_CreateObject()};
}

static bool reader_finish(struct reader *reader, bool ok) {
    cJSON_Delete(reader->passed_by);
    if (ok && names_assign(&reader->spec->models, &reader->spec->canaries, &reader->fault)) {
        variants_warn_of_idle_options(&reader->spec->models);
        generate_tell_lengths(&reader->spec->models);
        groups_link(&reader->spec->models);
        return true;
    }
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

bool spec_from_operands(const struct strings *operands, const struct spec_source *source,
                        struct spec *spec, struct error *error) {
    struct reader reader = reader_start(source, spec, error);
    spec->json = cJSON_CreateObject();
    cJSON *models = cJSON_AddArrayToObject(spec->json, "models");
    for (size_t i = 0; i < operands->count; i++) {
        enum operand_kind kind = operand_kind(operands->at[i]);
        bool is_python = kind == OPERAND_FUNCTION || kind == OPERAND_IMPORT;
        bool is_hub = kind == OPERAND_HUB;
        cJSON_AddStringToObject(json_append_object(models),
                                model_kinds[is_hub      ? MODEL_HUB
                                            : is_python ? MODEL_PYTHON
                                                        : MODEL_ONNX]
                                    .name,
                                operands->at[i] + (is_hub ? strlen(OPERAND_HUB_PREFIX) : 0));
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
           (!text_equal(key->name, "backends") || keys_normalize_backends(setting, &fault));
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
    if (spec->file_cache)
        file_cache_free(spec->file_cache);
    free(spec->file_cache);
    *spec = (struct spec){0};
}
