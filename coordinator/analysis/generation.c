#include "coordinator/analysis/generation.h"

#include <inttypes.h>

char *generation_name(struct lengths lengths) {
    return text_format("%" PRId64 "+%" PRId64 " tokens", lengths.prompt_tokens, lengths.new_tokens);
}

void generation_put_lengths(cJSON *row, struct lengths lengths) {
    if (!lengths.new_tokens)
        return;
    cJSON_AddNumberToObject(row, "prompt_tokens", (double)lengths.prompt_tokens);
    cJSON_AddNumberToObject(row, "new_tokens", (double)lengths.new_tokens);
}

static char *short_label(const struct curve *curve, struct lengths lengths) {
    struct variant variant = variant_parse(curve->variant);
    variant_drop(&variant, VARIANT_GENERATE);
    char *name = generation_name(lengths), *rest = variant_print(&variant);
    char *model = text_format("%s %s", curve->model, name);
    char *label = curve_label(&(struct curve){
        .model = model, .variant = rest, .backend = curve->backend, .gpus = curve->gpus});
    free(model);
    free(rest);
    free(name);
    variant_free(&variant);
    return label;
}

void generation_show_tokens(cJSON *row, const struct curve *curve, const char *const *keys) {
    struct lengths lengths = curve_lengths(curve);
    if (!lengths.new_tokens)
        return;
    for (; *keys; keys++) {
        cJSON *rate = json_get(row, *keys);
        if (cJSON_IsNumber(rate))
            cJSON_SetNumberHelper(rate, rate->valuedouble * (double)lengths.new_tokens);
    }
    if (!json_get(row, "label"))
        return;
    char *label = short_label(curve, lengths);
    json_set(row, "label", cJSON_CreateString(label));
    free(label);
}

const char *generation_name_units(cJSON *rows) {
    bool items = false, tokens = false;
    for (const cJSON *row = rows->child; row; row = row->next)
        *(json_get(row, "new_tokens") ? &tokens : &items) = true;
    for (cJSON *row = rows->child; items && tokens && row; row = row->next)
        cJSON_AddStringToObject(row, "unit", json_get(row, "new_tokens") ? "tokens/s" : "items/s");
    return !tokens ? "Items" : items ? "Items or tokens" : "Tokens";
}
