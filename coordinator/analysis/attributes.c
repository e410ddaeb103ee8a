#include "coordinator/analysis/attributes.h"

#include "common/util/json.h"

/* The keys of a model's entry that decide what it computes, beside its files and its dims. */
static const char *const defining_keys[] = {"bmm",     "mlp",    "python",    "command",
                                            "options", "unpack", "batch_dim", "inputs"};

static struct hash hash_computation(const struct curve *curve, const cJSON *settings,
                                    const char *dims) {
    struct text text = {0};
    text_addf(&text, "%s\x1f%s\x1f%s", curve->model, curve->content, dims);
    for (size_t i = 0; i < COUNT_OF(defining_keys); i++) {
        const cJSON *value = json_get(settings, defining_keys[i]);
        char *printed = value ? json_print_sorted(value) : NULL;
        text_addf(&text, "\x1f%s", printed ? printed : "");
        free(printed);
    }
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

/* Takes the other keys out of the variant. */
static char *dims_label(cJSON *variant) {
    cJSON_DeleteItemFromObjectCaseSensitive(variant, "dtype");
    cJSON_DeleteItemFromObjectCaseSensitive(variant, "parallel");
    char *json = json_print(variant), *label = variant_label(json);
    free(json);
    return label;
}

struct curve_attributes attributes_of(const struct curve *curve) {
    cJSON *variant = cJSON_Parse(curve->variant), *settings = cJSON_Parse(curve->settings);
    struct curve_attributes attributes = {
        .dtype = text_copy(*curve->dtype ? curve->dtype : json_text(variant, "dtype", "")),
        .parallel = text_copy(json_text(variant, "parallel", "")),
        .shape = shape_label(json_get(settings, "bmm")),
        .reduces = json_get(settings, "allreduce") != NULL,
    };
    attributes.moves_bytes = attributes.reduces || json_get(settings, "copy");
    attributes.dims = dims_label(variant);
    attributes.computation = hash_computation(curve, settings, attributes.dims);
    cJSON_Delete(settings);
    cJSON_Delete(variant);
    return attributes;
}

void attributes_free(struct curve_attributes *attributes) {
    free(attributes->dtype);
    free(attributes->parallel);
    free(attributes->dims);
    free(attributes->shape);
}

double attributes_tolerance(const struct curve_attributes *attributes) {
    /* Rounding adds up through a deep network, to some tens of units in the last place. */
    static const struct {
        const char *prefix;
        double tolerance;
    } precisions[] = {{"fp64", 1e-6}, {"tf32", 0.02}, {"fp16", 0.03}, {"bf16", 0.15}, {"fp8", 0.5},
                      {"int8", 0.5},  {"int4", 0.5},  {"uint8", 0.5}, {"uint4", 0.5}};
    for (size_t i = 0; i < COUNT_OF(precisions); i++)
        if (text_starts_with(attributes->dtype, precisions[i].prefix))
            return precisions[i].tolerance;
    return 1e-3;
}

enum baseline_claim attributes_baseline_claim(const struct curve *curve, const char *baseline) {
    if (text_equal(curve->backend, baseline))
        return CLAIM_NAMED;
    return text_equal(curve->backend, "torch-compile") ? CLAIM_DEFAULT : CLAIM_BY_ORDER;
}
