#include "common/spec/fingerprint.h"

#include <math.h>

#include "common/onnx/onnx_file.h"
#include "common/spec/keys.h"
#include "common/spec/sources.h"
#include "common/util/file.h"

static void add_strategy(struct text *text, const struct strategy_choice *choice) {
    text_addf(text, "\n%s", choice->schema->name);
    for (size_t i = 0; i < STRATEGY_MAX_PARAMS && choice->schema->params[i].name; i++)
        text_addf(text, " %s=%.17g", choice->schema->params[i].name, choice->values[i]);
}

struct hash fingerprint_settings(const struct spec_model *model, cJSON *identity) {
    const cJSON *batch_dim = json_get(model->entry, "batch_dim");
    json_set(identity, "batch_dim",
             batch_dim ? cJSON_Duplicate(batch_dim, true) : cJSON_CreateNumber(0));
    json_set(identity, "options", keys_copy_value(model->entry, "options"));
    json_set(identity, "launcher", json_from_strings(&model->launcher));
    if (cJSON_GetArraySize(json_get(model->entry, "constants")))
        json_set(identity, "constants", keys_copy_value(model->entry, "constants"));
    char *sorted = json_print_sorted(identity);
    struct text text = {0};
    text_addf(&text, "%s\n%s\n%.17g %.17g %d %.17g %.17g", model_kinds[model->kind].name, sorted,
              model->latency_budget_ms, model->memory_limit_mb, !model->tolerance.off,
              model->tolerance.atol, model->tolerance.rtol);
    if (!isnan(model->tolerance.error))
        text_addf(&text, " error %.17g", model->tolerance.error);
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
    struct variant values = variant_parse(variant);
    size_t kept = 0;
    for (size_t i = 0; i < values.count; i++) {
        const char *word = values.at[i].word, *implied = variant_axes[values.at[i].axis].implied;
        if (!word || !implied || !text_equal(word, implied))
            values.at[kept++] = values.at[i];
    }
    bool unchanged = kept == values.count;
    values.count = kept;
    char *sorted = unchanged ? text_copy(variant) : variant_print(&values);
    struct hash hash = hash_format("%s %s", model->settings.hex, sorted);
    free(sorted);
    variant_free(&values);
    return hash;
}

static bool add_file_hash(struct file_hashes *cache, const char *path, struct text *hashes,
                          struct error *error) {
    if (!map_get(&cache->by_path, path)) {
        struct hash hash;
        if (!hash_file(path, &hash, error))
            return false;
        strings_add(&cache->hashes, hash.hex);
        map_put(&cache->by_path, path, cache->hashes.at[cache->hashes.count - 1]);
    }
    text_add(hashes, map_get(&cache->by_path, path));
    return true;
}

/* Errors are ignored here, as for the model's own file. */
static void add_weight_hashes(struct file_hashes *cache, const char *path, struct text *hashes) {
    struct onnx_file file;
    struct error ignored = {0};
    char *folder = path_folder(path);
    bool readable = onnx_file_read(path, &file, &ignored);
    for (size_t i = 0; readable && i < file.external_files.count; i++) {
        char *weights = path_join(folder, file.external_files.at[i]);
        if (sources_is_regular(weights))
            add_file_hash(cache, weights, hashes, &ignored);
        free(weights);
    }
    free(folder);
    onnx_file_free(&file);
}

bool fingerprint_content(struct file_hashes *cache, const struct spec_model *model,
                         struct hash *hash, struct error *error) {
    struct text hashes = {0};
    bool ok = true;
    text_add(&hashes, "");
    /* The probe reports a model file that cannot be read, which then fails only its own curves. */
    bool is_onnx = model->kind == MODEL_ONNX;
    if (is_onnx)
        add_file_hash(cache, model->files.at[0], &hashes, &(struct error){0});
    for (size_t i = is_onnx; ok && i < model->files.count; i++)
        ok = add_file_hash(cache, model->files.at[i], &hashes, error);
    if (ok && is_onnx)
        add_weight_hashes(cache, model->files.at[0], &hashes);
    *hash = hash_bytes(hashes.data, hashes.length);
    free(hashes.data);
    return ok || error_wrap(error, "%s", model->name);
}
