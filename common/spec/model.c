#include "common/spec/model.h"

#include <math.h>
#include <strings.h>

#include "common/spec/keys.h"
#include "common/spec/variants.h"
#include "common/util/sort.h"

/* A list setting's distinct values, ascending. */
static int64_t *read_ascending(const cJSON *entry, const char *key, size_t *count) {
    cJSON *item, *list = keys_copy_value(entry, key);
    int64_t *values = memory_new((size_t)cJSON_GetArraySize(list) + 1, sizeof *values);
    cJSON_ArrayForEach (item, list)
        values[(*count)++] = (int64_t)item->valuedouble;
    cJSON_Delete(list);
    *count = sort_distinct(values, *count);
    return values;
}

/* False if sizes are listed, and none is left. */
static bool read_batch_sizes(struct spec_model *model) {
    size_t *count = &model->batch_sizes.count;
    model->max_batch_size = (int64_t)keys_number(model->entry, "max_batch_size");
    if (!cJSON_GetArraySize(json_get(model->entry, "batch_sizes")))
        return true;
    const int64_t *sizes = model->batch_sizes.at =
        read_ascending(model->entry, "batch_sizes", count);
    /* The default limit must not drop sizes that the user listed. */
    if (!json_get(model->entry, "max_batch_size") && sizes[*count - 1] > model->max_batch_size)
        model->max_batch_size = sizes[*count - 1];
    while (*count && sizes[*count - 1] > model->max_batch_size)
        --*count;
    return *count > 0;
}

static void read_strategies(struct spec_model *model, const struct spec_strategies *strategies) {
    /* Whoever trains wants the largest batch that fits, and steps are long. */
    if (model->trains && !json_get(model->entry, "search") &&
        !json_get(model->entry, "batch_sizes")) {
        json_set(model->entry, "search", cJSON_Parse("{\"strategy\":\"till_oom\"}"));
        if (!json_get(model->entry, "measure"))
            json_set(
                model->entry, "measure",
                cJSON_Parse("{\"strategy\":\"num_steps\",\"num_steps\":5,\"warmup_samples\":2}"));
    }
    model->search = shape_read_strategy(strategies->searches, json_get(model->entry, "search"));
    /* One call is enough to show whether a size fits in memory. */
    if (text_equal(model->search.schema->name, "till_oom") && !json_get(model->entry, "measure"))
        json_set(model->entry, "measure",
                 cJSON_Parse("{\"strategy\":\"num_steps\",\"num_steps\":1,\"warmup_samples\":0}"));
    model->measure = shape_read_strategy(strategies->measures, json_get(model->entry, "measure"));
}

static void read_plain_settings(struct spec_model *model) {
    const cJSON *entry = model->entry;
    model->gpus.at = read_ascending(entry, "gpus", &model->gpus.count);
    model->budget = (struct budget){json_number(entry, "latency_budget_ms", NAN),
                                    json_number(entry, "ttft_budget_ms", NAN),
                                    json_number(entry, "tpot_budget_ms", NAN)};
    model->per_device = text_equal(json_text(entry, "placement", ""), "per_device");
    json_read_strings(json_get(entry, "device_classes"), &model->device_classes);
    json_read_strings(json_get(entry, "launcher"), &model->launcher);
    json_read_strings(json_get(entry, "command"), &model->command);
    model->python = json_text(json_get(entry, "options"), "python", NULL);
    model->tolerance = tolerance_of(entry);
    model->load_timeout_s = keys_number(entry, "load_timeout_s");
    model->point_timeout_s = keys_number(entry, "point_timeout_s");
    model->memory_limit_mb = json_number(entry, "memory_limit_mb", NAN);
}

/* Fills in defaults such as a copy's `direction`, so that writing one out keeps the fingerprint. */
static void add_kind_defaults(struct spec_model *model) {
    const struct key *kind = shape_find_key(&keys_of_model, model_kinds[model->kind].name);
    cJSON *record = json_get(model->entry, kind->name);
    for (const struct key *key = kind->shape->keys; key && key->name; key++)
        if (key->fallback && !json_get(record, key->name))
            json_set(record, key->name, cJSON_Parse(key->fallback));
}

/* `python` is the only option that batchsweep reads itself. */
static bool check_interpreter(const struct spec_model *model, struct fault *fault) {
    const cJSON *python = json_get(json_get(model->entry, "options"), "python");
    return !python || model_kinds[model->kind].own_probe || (model->python && *model->python) ||
           fault_at(fault, python, "options.python: must be an interpreter's name or path");
}

static bool refuse_backend(const cJSON *name, const char *key, const char *problem,
                           const struct strings *choices, struct fault *fault) {
    return fault_at(fault, name, "%s: \"%.60s\" %s", key, name->valuestring, problem) ||
           shape_suggest(fault, name->valuestring, (const char *const *)choices->at,
                         choices->count);
}

/* A baseline from the top level may be missing from this model's backends; its own may not. */
static bool read_baseline(struct spec_model *model, const cJSON *written, struct fault *fault) {
    const cJSON *named = json_get(model->entry, "baseline");
    int (*compare)(const char *, const char *) =
        model_kinds[model->kind].own_probe ? strcmp : strcasecmp;
    model->baseline = "";
    for (size_t i = 0; named && i < model->backends.count; i++)
        if (compare(model->backends.at[i], named->valuestring) == 0)
            model->baseline = model->backends.at[i];
    return !named || *model->baseline || !json_get(written, "baseline") ||
           refuse_backend(named, "baseline", "is not one of the model's backends", &model->backends,
                          fault);
}

/* A model in Python has its frameworks first. A `python` model is exported only if its own list
 * says so, since a top-level list may be meant for the spec's ONNX files. */
static struct strings fitting_backends(const struct spec_model *model, bool has_own_list) {
    struct strings names = {0};
    const struct backend *backend;
    bool needs_torch = model_kinds[model->kind].in_python && (model->trains || model->generates);
    for (int onnx = 0; onnx <= 1; onnx++)
        for (size_t i = 0; (backend = backend_at(i)); i++) {
            bool fits = has_own_list ? backend_can_run(backend, model->kind)
                                     : backend_fits(backend, model->kind);
            if (backend_is_onnx(backend) == onnx && fits &&
                (!needs_torch || backend_is_torch(backend)))
                strings_add(&names, backend->name);
        }
    return names;
}

/* A model's own list of backends must fit it. From a top-level list it takes those that do. */
static bool read_backends(struct spec_model *model, cJSON *written, struct fault *fault) {
    const struct model_kind_info *kind = &model_kinds[model->kind];
    cJSON *own = json_get(written, "backends");
    if (!kind->own_probe && !keys_normalize_backends(own, fault))
        return false;
    struct strings fitting = fitting_backends(model, own != NULL);
    const cJSON *name, *names = own || kind->own_probe ? own : json_get(model->entry, "backends");
    bool ok = true;
    cJSON_ArrayForEach (name, names) {
        bool fits = kind->own_probe || strings_has(&fitting, name->valuestring);
        if (fits && !strings_has(&model->backends, name->valuestring))
            strings_add(&model->backends, name->valuestring);
        else if (!fits && own && ok)
            ok = refuse_backend(name, "backends",
                                model->trains      ? "cannot train this model"
                                : model->generates ? "cannot generate text with this model"
                                                   : "does not run this kind of model",
                                &fitting, fault);
    }
    model->backends_named = kind->own_probe || model->backends.count;
    if (kind->own_probe)
        strings_add(&fitting, kind->name);
    if (!model->backends.count)
        strings_add_all(&model->backends, &fitting);
    strings_free(&fitting);
    for (size_t i = 0; kind->in_python && i < model->backends.count; i++)
        model->exported |= backend_is_onnx(backend_find(model->backends.at[i]));
    if (json_get(model->entry, "backends"))
        json_set(model->entry, "backends", json_from_strings(&model->backends));
    return ok && read_baseline(model, written, fault);
}

bool model_read(struct spec_model *model, cJSON *written, const struct spec_strategies *strategies,
                double *expanded_bytes, struct fault *fault) {
    add_kind_defaults(model);
    model->trains = text_equal(json_text(model->entry, "mode", ""), "train");
    read_strategies(model, strategies);
    read_plain_settings(model);
    return check_interpreter(model, fault) && read_backends(model, written, fault) &&
           (read_batch_sizes(model) ||
            fault_at(fault, json_get(model->entry, "batch_sizes"),
                     "batch_sizes: all are above max_batch_size, %lld; raise that",
                     (long long)model->max_batch_size)) &&
           variants_read(model, written, expanded_bytes, fault);
}

struct spec_model model_of_stored_entry(const char *settings, strategy_list *searches) {
    struct spec_model model = {.entry = cJSON_Parse(settings)};
    model.search = shape_read_strategy(searches, json_get(model.entry, "search"));
    read_plain_settings(&model);
    read_batch_sizes(&model);
    return model;
}

bool model_searches_alike(const struct spec_model *a, const struct spec_model *b) {
    bool same = a->search.schema == b->search.schema && budget_equal(a->budget, b->budget) &&
                a->batch_sizes.count == b->batch_sizes.count &&
                (a->batch_sizes.count || a->max_batch_size == b->max_batch_size);
    for (size_t i = 0; same && i < STRATEGY_MAX_PARAMS; i++)
        same = a->search.values[i] == b->search.values[i];
    for (size_t i = 0; same && i < a->batch_sizes.count; i++)
        same = a->batch_sizes.at[i] == b->batch_sizes.at[i];
    return same;
}

void model_free(struct spec_model *model) {
    cJSON_Delete(model->entry);
    strings_free(&model->variants);
    strings_free(&model->backends);
    strings_free(&model->device_classes);
    strings_free(&model->launcher);
    strings_free(&model->command);
    strings_free(&model->files);
    strings_free(&model->named_inputs);
    strings_free(&model->doubtful_files);
    strings_free(&model->input_names);
    free(model->unavailable);
    free(model->curves.at);
    free(model->identity);
    free(model->gpus.at);
    free(model->batch_sizes.at);
}

cJSON *spec_probe_entry(const struct spec_model *model, const char *variant) {
    cJSON *entry = cJSON_Duplicate(model->entry, true), *values = cJSON_Parse(variant);
    const struct variant_axis_info *axis = &variant_axes[VARIANT_OPTIONS];
    cJSON *varied = cJSON_DetachItemFromObjectCaseSensitive(values, axis->name);
    cJSON_DeleteItemFromObjectCaseSensitive(entry, axis->key);
    if (!json_get(values, "dtype")) /* a source in its own precision */
        cJSON_DeleteItemFromObjectCaseSensitive(entry, "dtype");
    keys_set_all(entry, values, true);
    if (varied) {
        keys_set_all(json_section(entry, axis->name), varied, true);
        json_set(entry, axis->key, varied);
    }
    cJSON_Delete(values);
    return entry;
}

bool spec_has_own_runtime(const struct spec_model *model, const char *backend) {
    return model_kinds[model->kind].own_probe || model->launcher.count ||
           (model->python && backend_follows_python(backend_find(backend)));
}

bool spec_is_opaque(const struct spec_model *model) {
    const char *function = json_text(model->entry, "python", NULL);
    return model_kinds[model->kind].is_command || model->kind == MODEL_HUB ||
           model->launcher.count || model->python || (function && !strstr(function, ".py:"));
}

bool spec_runs_on(const struct spec_model *model, const char *device_class) {
    for (size_t i = 0; i < model->device_classes.count; i++)
        if (text_matches(model->device_classes.at[i], device_class))
            return true;
    return !model->device_classes.count;
}
