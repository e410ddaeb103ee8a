#include "coordinator/analysis/attributes.h"

#include "common/records/backend.h"

static void add_setting(struct text *text, const cJSON *settings, const char *key) {
    const cJSON *value = json_get(settings, key);
    char *printed = value ? json_print_sorted(value) : NULL;
    text_addf(text, "\x1f%s", printed ? printed : "");
    free(printed);
}

/* Varied options must not change the outputs, since they compete. Removes them from `settings`. */
static void add_model(struct text *text, const struct curve *curve, cJSON *settings) {
    static const char *const keys[] = {"options",   "unpack",   "batch_dim", "inputs",
                                       "constants", "revision", "weights"};
    const cJSON *varied;
    cJSON_ArrayForEach (varied, json_get(settings, "vary"))
        cJSON_DeleteItemFromObjectCaseSensitive(json_get(settings, "options"), varied->string);
    if (!cJSON_GetArraySize(json_get(settings, "options")))
        cJSON_DeleteItemFromObjectCaseSensitive(settings, "options");
    text_addf(text, "\x1f%s", curve->content);
    for (enum model_kind kind = 0; kind < MODEL_KIND_COUNT; kind++)
        if (!model_kinds[kind].is_file)
            add_setting(text, settings, model_kinds[kind].name);
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        add_setting(text, settings, keys[i]);
}

/* Hashes everything that decides a curve's outputs. A file counts by its content, not its path. */
static struct hash hash_computation(const struct curve *curve, cJSON *settings, char *const *axes) {
    struct text text = {0};
    text_addf(&text, "%s\x1f%s", curve_row_name(curve), curve->group_source);
    for (enum variant_axis axis = 0; axis < VARIANT_AXIS_COUNT; axis++)
        if (variant_axes[axis].changes_outputs)
            text_addf(&text, "\x1f%s", axes[axis]);
    if (!*curve->group)
        add_model(&text, curve, settings);
    struct hash hash = hash_bytes(text.data, text.length);
    free(text.data);
    return hash;
}

static char *shape_label(const cJSON *bmm) {
    if (!bmm)
        return text_copy("");
    return text_format("%.0fx%.0fx%.0f", json_number(bmm, "m", 0), json_number(bmm, "k", 0),
                       json_number(bmm, "n", 0));
}

static void read_variant(const struct curve *curve, struct curve_attributes *attributes) {
    struct variant variant = variant_parse(curve->variant);
    struct text row = {0};
    for (enum variant_axis axis = 0; axis < VARIANT_AXIS_COUNT; axis++) {
        const char *cell = attributes->axes[axis] = variant_cell(&variant, axis);
        if (*cell && !variant_axes[axis].competes && axis != VARIANT_GENERATE)
            text_add_item(&row, " ", "%s%s", cell, variant_axes[axis].suffix);
    }
    if (*attributes->axes[VARIANT_GENERATE]) {
        attributes->lengths = curve_lengths(curve);
        char *name = generation_name(attributes->lengths);
        text_add_item(&row, " ", "%s", name);
        free(name);
    }
    attributes->row_label = text_take(&row);
    attributes->precision = dtype_of_curve(curve->dtype, attributes->axes[VARIANT_DTYPE]);
    if (*curve->dtype) {
        free(attributes->axes[VARIANT_DTYPE]);
        attributes->axes[VARIANT_DTYPE] = text_copy(curve->dtype);
    }
    variant_free(&variant);
}

/* A command's backends are only labels, of which the first counts as the plainest. */
static bool is_plain(const struct curve *curve, const cJSON *settings) {
    const struct backend *backend =
        json_get(settings, "command") ? NULL : backend_find(curve->backend);
    const char *own = *curve->own_dtype ? curve->own_dtype : "fp32";
    bool is_export = backend && backend_is_onnx(backend) && !json_get(settings, "onnx");
    return !is_export && !text_equal(curve->stop_reason, "unsupported") &&
           !*curve->converted_file && text_equal(json_text(settings, "dtype", own), own) &&
           (backend ? text_equal(backend->plain, backend->name) : curve->backend_order == 0);
}

struct curve_attributes attributes_of(const struct curve *curve) {
    cJSON *settings = cJSON_Parse(curve->settings);
    struct curve_attributes attributes = {
        .shape = shape_label(json_get(settings, model_kinds[MODEL_BMM].name)),
        .is_plain = is_plain(curve, settings),
        .tolerance_off = cJSON_IsFalse(json_get(settings, "tolerance")),
        .is_server = json_get(settings, model_kinds[MODEL_SERVER].name) != NULL,
        .reduces = json_get(settings, model_kinds[MODEL_ALLREDUCE].name) != NULL,
    };
    for (enum model_kind kind = 0; kind < MODEL_KIND_COUNT; kind++)
        if (model_kinds[kind].moves_bytes && json_get(settings, model_kinds[kind].name))
            attributes.moves_bytes = true;
    read_variant(curve, &attributes);
    attributes.computation = hash_computation(curve, settings, attributes.axes);
    cJSON_Delete(settings);
    return attributes;
}

void attributes_free(struct curve_attributes *attributes) {
    for (enum variant_axis axis = 0; axis < VARIANT_AXIS_COUNT; axis++)
        free(attributes->axes[axis]);
    free(attributes->row_label);
    free(attributes->shape);
}

enum baseline_priority attributes_baseline_priority(const struct curve *curve, const char *named) {
    if (text_equal(curve->backend, named))
        return BASELINE_NAMED;
    return text_equal(curve->backend, "torch-compile") ? BASELINE_DEFAULT : BASELINE_BY_ORDER;
}
