#include "common/spec/fingerprint.h"

#include <math.h>

#include "common/spec/keys.h"

char *fingerprint_identity(const struct spec_model *model, cJSON *identity) {
    const cJSON *batch_dim = json_get(model->entry, "batch_dim");
    json_set(identity, "batch_dim",
             batch_dim ? cJSON_Duplicate(batch_dim, true) : cJSON_CreateNumber(0));
    json_set(identity, "options", keys_copy_value(model->entry, "options"));
    json_set(identity, "launcher", json_from_strings(&model->launcher));
    if (cJSON_GetArraySize(json_get(model->entry, "constants")))
        json_set(identity, "constants", keys_copy_value(model->entry, "constants"));
    char *sorted = json_print_sorted(identity);
    char *text = text_format("%s\n%s", model_kinds[model->kind].name, sorted);
    free(sorted);
    return text;
}

static struct hash hash_with_variant(const char *settings, const char *variant) {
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
    struct hash hash = hash_format("%s %s", hash_bytes(settings, strlen(settings)).hex, sorted);
    free(sorted);
    variant_free(&values);
    return hash;
}

struct hash fingerprint_build(const struct spec_model *model, const char *variant) {
    return hash_with_variant(model->identity, variant);
}

static void add_strategy(struct text *text, const struct strategy_choice *choice) {
    text_addf(text, "\n%s", choice->schema->name);
    for (size_t i = 0; i < STRATEGY_MAX_PARAMS && choice->schema->params[i].name; i++)
        text_addf(text, " %s=%.17g", choice->schema->params[i].name, choice->values[i]);
}

struct hash fingerprint_sampling(const struct spec_model *model) {
    struct text text = {0};
    add_strategy(&text, &model->measure);
    struct hash hash = hash_bytes(text.data, text.length);
    free(text.data);
    return hash;
}

struct hash fingerprint_released(const struct spec_model *model, const struct spec_model *stored,
                                 const char *variant) {
    struct text text = {0};
    text_addf(&text, "%s\n%.17g %.17g %d %.17g %.17g", model->identity, stored->budget.latency_ms,
              stored->memory_limit_mb, !stored->tolerance.off, stored->tolerance.atol,
              stored->tolerance.rtol);
    if (!isnan(stored->tolerance.error))
        text_addf(&text, " error %.17g", stored->tolerance.error);
    add_strategy(&text, &model->measure);
    add_strategy(&text, &stored->search);
    if (!stored->batch_sizes.count)
        text_addf(&text, "\nup to %lld", (long long)stored->max_batch_size);
    for (size_t i = 0; i < stored->batch_sizes.count; i++)
        text_addf(&text, "\n%lld", (long long)stored->batch_sizes.at[i]);
    struct hash hash = hash_with_variant(text.data, variant);
    free(text.data);
    return hash;
}
