/* What a curve's fingerprint takes from the spec: the model's content and its settings. */
#include "common/onnx/onnx_file.h"
#include "common/spec/reader.h"
#include "common/util/file.h"

static void add_strategy(struct text *text, const struct strategy_choice *choice) {
    text_addf(text, "\n%s", choice->schema->name);
    for (size_t i = 0; i < STRATEGY_MAX_PARAMS && choice->schema->params[i].name; i++)
        text_addf(text, " %s=%.17g", choice->schema->params[i].name, choice->values[i]);
}

struct hash fingerprint_settings(const struct spec_model *model, cJSON *identity,
                                 const struct reader *reader) {
    static const char *const as_written[] = {"batch_dim", "options"};
    for (size_t i = 0; i < COUNT_OF(as_written); i++) {
        const cJSON *value = json_get(model->entry, as_written[i]);
        json_set(identity, as_written[i],
                 cJSON_Duplicate(value ? value : json_get(reader->fallbacks, as_written[i]), true));
    }
    json_set(identity, "launcher", json_from_strings(&model->launcher));
    char *sorted = json_print_sorted(identity);
    struct text text = {0};
    text_addf(&text, "%s\n%s\n%.17g %.17g %d %.17g %.17g", keys_kind_name(model->kind), sorted,
              model->latency_budget_ms, model->memory_limit_mb, model->check_outputs, model->atol,
              model->rtol);
    add_strategy(&text, &model->measure);
    add_strategy(&text, &model->search);
    if (!model->batch_sizes.count)
        text_addf(&text, "\nup to %lld", (long long)model->max_batch_size);
    for (size_t i = 0; i < model->batch_sizes.count; i++)
        text_addf(&text, "\n%lld", (long long)model->batch_sizes.at[i]);
    struct hash hash = hash_bytes(text.data, text.length);
    free(text.data);
    free(sorted);
    return hash;
}

struct hash spec_hash_settings(const struct spec_model *model, const char *variant) {
    cJSON *values = cJSON_Parse(variant);
    if (text_equal(json_text(values, "parallel", ""), "data"))
        cJSON_DeleteItemFromObjectCaseSensitive(values, "parallel");
    char *sorted = json_print_sorted(values);
    struct hash hash = hash_format("%s %s", model->settings.hex, sorted);
    free(sorted);
    cJSON_Delete(values);
    return hash;
}

static bool add_file_hash(const struct spec *spec, const char *path, struct text *hashes,
                          struct error *error) {
    struct file_hashes *known = spec->file_hashes;
    if (!map_get(&known->by_path, path)) {
        struct hash hash;
        if (!hash_file(path, &hash, error))
            return false;
        strings_add(&known->hashes, hash.hex);
        map_put(&known->by_path, path, known->hashes.at[known->hashes.count - 1]);
    }
    text_add(hashes, map_get(&known->by_path, path));
    return true;
}

/* A broken model, or one that lacks its weights, is for its probe to refuse: that fails its own
 * curves, and not the sweep. */
static void add_weight_hashes(const struct spec *spec, const char *path, struct text *hashes) {
    struct onnx_file file;
    struct error ignored = {0};
    char *folder = path_folder(path);
    bool readable = onnx_file_read(path, &file, &ignored);
    for (size_t i = 0; readable && i < file.external_files.count; i++) {
        char *weights = path_join(folder, file.external_files.at[i]);
        if (sources_is_regular(weights))
            add_file_hash(spec, weights, hashes, &ignored);
        free(weights);
    }
    free(folder);
    onnx_file_free(&file);
}

bool spec_hash_content(const struct spec *spec, const struct spec_model *model, struct hash *hash,
                       struct error *error) {
    struct text hashes = {0};
    bool ok = true;
    text_add(&hashes, "");
    for (size_t i = 0; ok && i < model->files.count; i++)
        ok = add_file_hash(spec, model->files.at[i], &hashes, error);
    if (ok && model->kind == MODEL_ONNX)
        add_weight_hashes(spec, model->files.at[0], &hashes);
    *hash = hash_bytes(hashes.data, hashes.length);
    free(hashes.data);
    return ok || error_wrap(error, "%s", model->name);
}

bool spec_is_opaque(const struct spec_model *model) {
    if (model->kind == MODEL_COMMAND || model->launcher.count || model->python)
        return true;
    return model->kind == MODEL_PYTHON && !strstr(json_text(model->entry, "python", ""), ".py:");
}
