#include "coordinator/report/hardware_caveats.h"

#include <math.h>

#include "common/records/model_kind.h"
#include "common/util/json.h"

static const struct curve *winner_of(const struct score *score) {
    return score->decision->winner->curve;
}

/* A curve of the same model, since the members of a group differ by design; NULL if there is none.
 */
static const struct curve *same_model_in(const struct score *score, const struct curve *curve) {
    for (size_t i = 0; i < score->decision->count; i++)
        if (text_equal(score->decision->curves[i].curve->model, curve->model) &&
            text_equal(score->decision->curves[i].curve->backend, curve->backend))
            return score->decision->curves[i].curve;
    return text_equal(winner_of(score)->model, curve->model) ? winner_of(score) : NULL;
}

static bool has_other_files(const struct score *score, const struct curve *curve) {
    const struct curve *other = same_model_in(score, curve);
    return other && !text_equal(curve->content, other->content);
}

static void explain_files(const struct score *own, const struct score *reference,
                          struct text *text) {
    if (has_other_files(reference, winner_of(own)) || has_other_files(own, winner_of(reference)))
        text_add(text, "the model or its samples are not the same files on both classes");
}

/* Without the varied options, whose values compete. The caller owns it. */
static cJSON *fixed_settings(const struct curve *curve) {
    cJSON *settings = cJSON_Parse(curve->settings), *options = json_get(settings, "options");
    const cJSON *varied, *vary = json_get(settings, "vary");
    cJSON_ArrayForEach (varied, vary)
        cJSON_DeleteItemFromObjectCaseSensitive(options, varied->string);
    if (!cJSON_GetArraySize(options))
        cJSON_DeleteItemFromObjectCaseSensitive(settings, "options");
    return settings;
}

/* Adds the keys that differ and can change the best throughput. A model's file counts by its
 * content, not by its path. */
static void add_other_settings(const struct score *score, const struct curve *curve,
                               struct strings *names) {
    static const char *const keys[] = {"options",        "launcher",       "batch_dim", "constants",
                                       "inputs",         "unpack",         "revision",  "weights",
                                       "batch_sizes",    "max_batch_size", "search",    "measure",
                                       "memory_limit_mb"};
    const struct curve *other = same_model_in(score, curve);
    if (!other)
        return;
    cJSON *ours = fixed_settings(curve), *theirs = fixed_settings(other);
    for (size_t i = 0; i < MODEL_KIND_COUNT + COUNT_OF(keys); i++) {
        if (i < MODEL_KIND_COUNT && model_kinds[i].is_file)
            continue;
        const char *key = i < MODEL_KIND_COUNT ? model_kinds[i].name : keys[i - MODEL_KIND_COUNT];
        const cJSON *a = json_get(ours, key), *b = json_get(theirs, key);
        if ((a || b) && !cJSON_Compare(a, b, true) && !strings_has(names, key))
            strings_add(names, key);
    }
    cJSON_Delete(ours);
    cJSON_Delete(theirs);
}

static void explain_settings(const struct score *own, const struct score *reference,
                             struct text *text) {
    struct strings names = {0};
    add_other_settings(reference, winner_of(own), &names);
    add_other_settings(own, winner_of(reference), &names);
    for (size_t i = 0; i < names.count; i++)
        text_addf(text, "%s`%s`", i ? ", " : "the specs differ in ", names.at[i]);
    strings_free(&names);
}

static void add_other_limit(double a_ms, double b_ms, const char *name, const char *flag,
                            struct text *text) {
    if (fmax(a_ms, 0) != fmax(b_ms, 0))
        text_add_item(text, ", and ", "the %s budgets are not the same; --%s-budget-ms sets one",
                      name, flag);
}

static void explain_budgets(const struct score *own, const struct score *reference,
                            struct text *text) {
    struct budget a = own->decision->winner->budget, b = reference->decision->winner->budget;
    add_other_limit(a.latency_ms, b.latency_ms, "latency", "latency", text);
    add_other_limit(a.ttft_ms, b.ttft_ms, "TTFT", "ttft", text);
    add_other_limit(a.tpot_ms, b.tpot_ms, "TPOT", "tpot", text);
}

static void add_unmatched(const struct score *score, const struct score *other, struct text *text) {
    const struct curve *winner = winner_of(score);
    for (size_t i = 0; i < other->decision->count; i++) {
        const struct rated_curve *rated = &other->decision->curves[i];
        if (rated->recommendation.best && !rated->curve->source_only &&
            text_equal(rated->curve->model, winner->model) &&
            text_equal(rated->curve->backend, winner->backend) &&
            text_equal(rated->curve->variant, winner->variant))
            return;
    }
    text_add(text, text->length ? "; " : "");
    if (*winner->group)
        text_addf(text, "%s on ", winner->model);
    text_add(text, winner->backend);
    for (enum variant_axis axis = 0; axis < VARIANT_AXIS_COUNT; axis++) {
        const char *value = score->decision->winner->attributes.axes[axis];
        if (variant_axes[axis].competes && *value)
            text_addf(text, " %s%s", value, variant_axes[axis].suffix);
    }
    text_addf(text, " won on %s, and has no result on %s", winner->device_class,
              winner_of(other)->device_class);
}

static void explain_unmatched(const struct score *own, const struct score *reference,
                              struct text *text) {
    add_unmatched(own, reference, text);
    add_unmatched(reference, own, text);
}

static void explain_devices(const struct score *own, const struct score *reference,
                            struct text *text) {
    const struct score *both[] = {own, reference};
    for (size_t i = 0; i < COUNT_OF(both); i++)
        if (both[i]->devices > 1)
            text_add_item(text, "; ", "%s counts with the median of %zu devices",
                          winner_of(both[i])->device_class, both[i]->devices);
}

const struct hardware_caveat hardware_caveats[] = {
    {"files differ", explain_files},     {"settings differ", explain_settings},
    {"budgets differ", explain_budgets}, {"unmatched", explain_unmatched},
    {"per device", explain_devices},     {0},
};
