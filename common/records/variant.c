#include "common/records/variant.h"

#include "common/util/memory.h"

const struct variant_axis_info variant_axes[] = {
    [VARIANT_DTYPE] = {"dtype", "dtype", "", .competes = true},
    [VARIANT_DIMS] = {"dims", "dims", "", .changes_outputs = true},
    [VARIANT_PARALLEL] = {"parallel", "parallel", "-parallel", .competes = true, .implied = "data"},
    [VARIANT_MODE] = {"mode", "mode", "", .changes_outputs = true, .appended = true},
    [VARIANT_GENERATE] = {"generate", "generate", "", .changes_outputs = true, .appended = true},
    [VARIANT_OPTIONS] = {"options", "vary", "", .competes = true, .appended = true},
};

void variant_add(struct variant *variant, enum variant_axis axis, const char *name,
                 const cJSON *value) {
    bool is_option = name && axis == VARIANT_OPTIONS;
    if (is_option || cJSON_IsString(value) || cJSON_IsNumber(value))
        vec_push(variant, (struct variant_value){axis, name, value->valuestring, value});
}

void variant_drop(struct variant *variant, enum variant_axis axis) {
    size_t kept = 0;
    for (size_t i = 0; i < variant->count; i++)
        if (variant->at[i].axis != axis)
            variant->at[kept++] = variant->at[i];
    variant->count = kept;
}

void variant_free(struct variant *variant) {
    cJSON_Delete(variant->parsed);
    free(variant->at);
}

struct variant variant_parse(const char *json) {
    struct variant variant = {.parsed = cJSON_Parse(json)};
    for (enum variant_axis axis = 0; axis < VARIANT_AXIS_COUNT; axis++) {
        const cJSON *named, *value = json_get(variant.parsed, variant_axes[axis].name);
        variant_add(&variant, axis, NULL, value);
        cJSON_ArrayForEach (named, value)
            variant_add(&variant, axis, named->string, named);
    }
    return variant;
}

char *variant_print(const struct variant *variant) {
    cJSON *object = cJSON_CreateObject();
    for (size_t i = 0; i < variant->count; i++) {
        const struct variant_value *value = &variant->at[i];
        const char *key = variant_axes[value->axis].name;
        json_set(value->name ? json_section(object, key) : object, value->name ? value->name : key,
                 value->word ? cJSON_CreateString(value->word)
                             : cJSON_Duplicate(value->json, true));
    }
    char *json = json_print_sorted(object);
    cJSON_Delete(object);
    return json;
}

static void add_value(struct text *text, const struct variant_value *value, const char *suffix) {
    if (text->length)
        text_add(text, " ");
    if (value->name)
        text_addf(text, "%s=", value->name);
    char *shown = value->word                   ? text_copy(value->word)
                  : cJSON_IsNumber(value->json) ? text_format("%.15g", value->json->valuedouble)
                                                : json_print(value->json);
    text_addf(text, "%s%s", shown, suffix);
    free(shown);
}

char *variant_cell(const struct variant *variant, enum variant_axis axis) {
    struct text cell = {0};
    for (size_t i = 0; i < variant->count; i++)
        if (variant->at[i].axis == axis)
            add_value(&cell, &variant->at[i], "");
    return text_take(&cell);
}

char *variant_label(const char *json) {
    struct variant variant = variant_parse(json);
    struct text label = {0};
    for (size_t i = 0; i < variant.count; i++)
        add_value(&label, &variant.at[i], variant_axes[variant.at[i].axis].suffix);
    variant_free(&variant);
    return text_take(&label);
}
