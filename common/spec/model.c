/* One model's settings, read from its entry. */
#include <fnmatch.h>
#include <math.h>

#include "common/spec/reader.h"
#include "common/spec/strategy_shape.h"

/* The entry's value, else the key's default, else NULL. */
static const cJSON *setting(const struct spec_model *model, const char *key,
                            const struct reader *reader) {
    const cJSON *value = json_get(model->entry, key);
    return value ? value : json_get(reader->fallbacks, key);
}

static int by_value(const void *a, const void *b) {
    int64_t left = *(const int64_t *)a, right = *(const int64_t *)b;
    return (left > right) - (left < right);
}

/* The list's distinct values, ascending. */
static int64_t *read_ascending(const cJSON *list, size_t *count, size_t *capacity) {
    *capacity = (size_t)cJSON_GetArraySize(list);
    int64_t *values = memory_new(*capacity + 1, sizeof *values);
    size_t length = 0;
    const cJSON *item;
    cJSON_ArrayForEach (item, list)
        values[length++] = (int64_t)item->valuedouble;
    qsort(values, length, sizeof *values, by_value);
    *count = 0;
    for (size_t i = 0; i < length; i++)
        if (!*count || values[i] != values[*count - 1])
            values[(*count)++] = values[i];
    return values;
}

static bool read_sizes(struct spec_model *model, struct reader *reader) {
    const cJSON *listed = json_get(model->entry, "batch_sizes");
    model->gpus.at =
        read_ascending(setting(model, "gpus", reader), &model->gpus.count, &model->gpus.capacity);
    model->max_batch_size = (int64_t)setting(model, "max_batch_size", reader)->valuedouble;
    if (!listed)
        return true;
    size_t *count = &model->batch_sizes.count;
    const int64_t *sizes = model->batch_sizes.at =
        read_ascending(listed, count, &model->batch_sizes.capacity);
    /* Only a limit that the user set takes anything from the user's list. */
    if (!json_get(model->entry, "max_batch_size") && sizes[*count - 1] > model->max_batch_size)
        model->max_batch_size = sizes[*count - 1];
    while (*count && sizes[*count - 1] > model->max_batch_size)
        --*count;
    return *count || fault_at(&reader->fault, listed,
                              "batch_sizes: all are above max_batch_size, %lld; raise that",
                              (long long)model->max_batch_size);
}

static void read_strategies(struct spec_model *model, const struct spec_strategies *strategies) {
    model->search = strategy_shape_read(strategies->searches, json_get(model->entry, "search"));
    /* Whether a size fits shows in one call. */
    if (text_equal(model->search.schema->name, "till_oom") && !json_get(model->entry, "measure"))
        json_set(model->entry, "measure",
                 cJSON_Parse("{\"strategy\":\"num_steps\",\"num_steps\":1,\"warmup_samples\":0}"));
    model->measure = strategy_shape_read(strategies->measures, json_get(model->entry, "measure"));
}

static void read_plain_settings(struct spec_model *model, const struct reader *reader) {
    const cJSON *entry = model->entry, *tolerance = json_get(entry, "tolerance");
    model->latency_budget_ms = json_number(entry, "latency_budget_ms", NAN);
    model->per_device = text_equal(setting(model, "placement", reader)->valuestring, "per_device");
    json_read_strings(json_get(entry, "device_classes"), &model->device_classes);
    json_read_strings(json_get(entry, "launcher"), &model->launcher);
    json_read_strings(json_get(entry, "command"), &model->command);
    model->python = json_text(json_get(entry, "options"), "python", NULL);
    model->check_outputs = !cJSON_IsFalse(tolerance);
    model->atol = json_number(tolerance, "atol", NAN);
    model->rtol = json_number(tolerance, "rtol", NAN);
    model->load_timeout_s = setting(model, "load_timeout_s", reader)->valuedouble;
    model->point_timeout_s = setting(model, "point_timeout_s", reader)->valuedouble;
    model->memory_limit_mb = json_number(entry, "memory_limit_mb", NAN);
}

/* A built-in model's record gets its keys' defaults, so that naming one changes nothing. */
static void complete_kind(struct spec_model *model) {
    const char *name = keys_kind_name(model->kind);
    const struct shape *shape = shape_find_key(&keys_of_model, name)->shape;
    cJSON *record = json_get(model->entry, name);
    for (const struct key *key = shape->keys; key && key->name; key++)
        if (key->fallback && !json_get(record, key->name))
            json_set(record, key->name, cJSON_Parse(key->fallback));
}

/* The one option that batchsweep reads itself. */
static bool check_interpreter(const struct spec_model *model, struct fault *fault) {
    const cJSON *python = json_get(json_get(model->entry, "options"), "python");
    return !python || model->kind == MODEL_COMMAND || (model->python && *model->python) ||
           fault_at(fault, python, "options.python: must be an interpreter's name or path");
}

static bool check_totals(const struct spec_model *model, struct reader *reader) {
    double curves = (double)(model->variants.count * model->backends.count * model->gpus.count);
    reader->curves += curves;
    reader->points += curves * (double)model->batch_sizes.count;
    for (size_t i = 0; i < model->files.count; i++)
        reader->bytes += (double)strlen(model->files.at[i]);
    if (reader->curves > SPEC_MAX_CURVES)
        return fault_at(&reader->fault, model->entry,
                        "the spec passes the limit of %d curves here; name fewer backends, "
                        "variants or GPU counts, or split it",
                        SPEC_MAX_CURVES);
    return reader->points <= SPEC_MAX_POINTS ||
           fault_at(&reader->fault, model->entry,
                    "the spec passes the limit of %d points here; list fewer batch_sizes, or "
                    "split it",
                    SPEC_MAX_POINTS);
}

bool model_read(struct spec_model *model, cJSON *own, struct reader *reader) {
    complete_kind(model);
    read_strategies(model, &reader->source->strategies);
    read_plain_settings(model, reader);
    if (!check_interpreter(model, &reader->fault) || !backends_read(model, own, reader) ||
        !read_sizes(model, reader) || !variants_read(model, reader))
        return false;
    cJSON *identity = sources_read(model, reader);
    if (!identity)
        return false;
    model->settings = fingerprint_settings(model, identity, reader);
    cJSON_Delete(identity);
    return check_totals(model, reader);
}

void model_free(struct spec_model *model) {
    cJSON_Delete(model->entry);
    strings_free(&model->variants);
    strings_free(&model->backends);
    strings_free(&model->device_classes);
    strings_free(&model->launcher);
    strings_free(&model->command);
    strings_free(&model->files);
    free(model->gpus.at);
    free(model->batch_sizes.at);
}

bool spec_runs_on(const struct spec_model *model, const char *device_class) {
    for (size_t i = 0; i < model->device_classes.count; i++) {
        const char *pattern = model->device_classes.at[i];
        if (text_equal(pattern, device_class) || fnmatch(pattern, device_class, FNM_CASEFOLD) == 0)
            return true;
    }
    return !model->device_classes.count;
}

bool spec_gang_is_linked(const struct spec_model *model, const char *variant) {
    struct variant values = variant_parse(variant);
    char *parallel = variant_cell(&values, VARIANT_PARALLEL);
    bool linked = model_kinds[model->kind].linked || text_equal(parallel, "tensor");
    free(parallel);
    variant_free(&values);
    return linked;
}

bool spec_has_own_runtime(const struct spec_model *model, const char *backend) {
    return model_kinds[model->kind].own_probe || model->launcher.count ||
           (model->python && text_ends_with(backend_find(backend)->probe, ".py"));
}
