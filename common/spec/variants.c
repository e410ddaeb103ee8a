/* A model's variants: every choice of one `dtype`, one `parallel` and one size of each axis. */
#include "common/spec/reader.h"

/* A list of values, and the member of the variant that takes each in turn. */
struct axis {
    const cJSON *values, *current;
    cJSON *holder;
    const char *key;
};

struct axes {
    struct axis *at;
    size_t count, capacity;
};

static void choose(struct axis *axis, const cJSON *value) {
    axis->current = value;
    json_set(axis->holder, axis->key, cJSON_Duplicate(value, true));
}

static void add_axis(struct axes *axes, const cJSON *values, cJSON *holder) {
    if (!values)
        return;
    vec_push(axes, (struct axis){.values = values, .holder = holder, .key = values->string});
    choose(&axes->at[axes->count - 1], values->child);
}

/* Counts like an odometer; false after the last choice. */
static bool advance(struct axes *axes) {
    for (size_t i = axes->count; i-- > 0;) {
        struct axis *axis = &axes->at[i];
        const cJSON *next = axis->current->next;
        if (axis->values->child->next)
            choose(axis, next ? next : axis->values->child);
        if (next)
            return true;
    }
    return false;
}

static void list_variants(struct axes *axes, const cJSON *variant, struct strings *variants) {
    struct map seen = {0};
    do {
        char *text = json_print_sorted(variant);
        if (!map_get(&seen, text))
            strings_add(variants, text);
        map_put(&seen, text, variants);
        free(text);
    } while (advance(axes));
    map_free(&seen);
}

static bool check_parallel(const struct spec_model *model, struct fault *fault) {
    const cJSON *way, *ways = json_get(model->entry, "parallel");
    cJSON_ArrayForEach (way, ways)
        if (text_equal(way->valuestring, "tensor") && !keys_kind_shards(model->kind))
            return fault_at(
                fault, way,
                "parallel: \"tensor\" is only for mlp and command models; use \"data\"");
    return true;
}

/* Counted before any is made, so that a refusal costs nothing. */
static bool check_size(const struct spec_model *model, const struct axes *axes,
                       struct reader *reader) {
    double count = 1;
    for (size_t i = 0; i < axes->count; i++)
        count *= cJSON_GetArraySize(axes->at[i].values);
    if (count > SPEC_MAX_VARIANTS)
        return fault_at(&reader->fault, model->entry,
                        "dtype, dims and parallel give %.0f variants, and the limit is %d; "
                        "shorten their lists",
                        count, SPEC_MAX_VARIANTS);
    char *written = json_print(model->entry);
    reader->bytes += count * (double)strlen(written);
    free(written);
    return reader->bytes <= SPEC_MAX_EXPANDED_BYTES ||
           fault_at(&reader->fault, model->entry,
                    "with every default and variant written out, the spec passes the limit of %d "
                    "MiB here; split it",
                    SPEC_MAX_EXPANDED_BYTES >> 20);
}

bool variants_read(struct spec_model *model, struct reader *reader) {
    struct axes axes = {0};
    cJSON *variant = cJSON_CreateObject();
    if (keys_kind_is_built_in(model->kind))
        cJSON_AddStringToObject(variant, "dtype", "fp32");
    const cJSON *sizes, *dims = json_get(model->entry, "dims");
    cJSON *chosen = dims && dims->child ? cJSON_AddObjectToObject(variant, "dims") : NULL;
    cJSON_ArrayForEach (sizes, dims)
        add_axis(&axes, sizes, chosen);
    add_axis(&axes, json_get(model->entry, "dtype"), variant);
    add_axis(&axes, json_get(model->entry, "parallel"), variant);
    bool ok = check_parallel(model, &reader->fault) && check_size(model, &axes, reader);
    if (ok)
        list_variants(&axes, variant, &model->variants);
    cJSON_Delete(variant);
    free(axes.at);
    return ok;
}

cJSON *spec_probe_entry(const struct spec_model *model, const char *variant) {
    cJSON *entry = cJSON_Duplicate(model->entry, true), *values = cJSON_Parse(variant);
    const cJSON *value;
    cJSON_ArrayForEach (value, values)
        json_set(entry, value->string, cJSON_Duplicate(value, true));
    cJSON_Delete(values);
    return entry;
}
