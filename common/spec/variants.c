#include "common/spec/variants.h"

#include "common/spec/keys.h"
#include "common/util/log.h"
#include "common/util/map.h"

/* The values that a spec lists for one axis, or for one name within an axis such as `dims`. */
struct value_list {
    enum variant_axis axis;
    const char *name;
    const cJSON *values;
};

struct expansion {
    struct spec_model *model;
    VEC(struct value_list) lists;
    struct variant chosen; /* a value from each of the first lists */
    int64_t combination;   /* of the options in `chosen` */
    size_t slot;
    struct map seen, variants;
};

static void find_lists(const cJSON *entry, bool competing, struct expansion *expansion) {
    for (enum variant_axis axis = 0; axis < VARIANT_AXIS_COUNT; axis++) {
        const cJSON *named, *setting = json_get(entry, variant_axes[axis].key);
        if (variant_axes[axis].competes != competing)
            continue;
        if (cJSON_IsArray(setting))
            vec_push(&expansion->lists, (struct value_list){axis, NULL, setting});
        else
            cJSON_ArrayForEach (named, setting)
                vec_push(&expansion->lists, (struct value_list){axis, named->string, named});
    }
}

static bool is_any_backends_option(const char *name) {
    for (size_t i = 0; backend_at(i); i++)
        if (backend_reads_option(backend_at(i), name))
            return true;
    return false;
}

/* An option of a built-in backend is varied only on those that read it. Any other is the model's.
 */
static bool is_varied_on(const struct spec_model *model, const char *backend, const char *option) {
    const struct model_kind_info *kind = &model_kinds[model->kind];
    return kind->own_probe || backend_reads_option(backend_find(backend), option) ||
           (kind->takes_options && !is_any_backends_option(option));
}

static const char *dtype_of(const struct variant *variant) {
    for (size_t i = 0; i < variant->count; i++)
        if (variant->at[i].axis == VARIANT_DTYPE)
            return variant->at[i].word;
    return "";
}

static bool is_converted(const struct spec_model *model, const char *backend, const char *dtype) {
    return model->exported
               ? backend_is_onnx(backend_find(backend))
               : model->convertible && backend_needs_conversion(backend_find(backend), dtype);
}

/* Whether the key is new. Frees it. */
static bool is_first(struct expansion *expansion, char *key) {
    bool first = !map_get(&expansion->seen, key);
    map_put(&expansion->seen, key, expansion);
    free(key);
    return first;
}

static char *print_without_options(const struct variant *variant) {
    struct variant plain = {0};
    for (size_t i = 0; i < variant->count; i++)
        vec_push(&plain, variant->at[i]);
    variant_drop(&plain, VARIANT_OPTIONS);
    char *json = variant_print(&plain);
    variant_free(&plain);
    return json;
}

/* Adds the curve, unless the model has it already. */
static void add_curve(struct expansion *expansion, const struct variant *variant,
                      struct spec_curve curve) {
    struct spec_model *model = expansion->model;
    char *json = variant_print(variant), *plain = print_without_options(variant);
    if (!map_get(&expansion->variants, json)) {
        strings_add(&model->variants, json);
        map_put(&expansion->variants, json, model->variants.at[model->variants.count - 1]);
    }
    bool has_plain_form = !is_first(expansion, text_format("any %s %s", plain, curve.backend));
    if (!(curve.source_only && has_plain_form) &&
        is_first(expansion, text_format("%s %s", json, curve.backend))) {
        expansion->slot += is_first(expansion, text_format("slot %d %s", curve.source_only, plain));
        curve.slot = expansion->slot;
        curve.variant = map_get(&expansion->variants, json);
        vec_push(&model->curves, curve);
    }
    free(plain);
    free(json);
}

static void add_backends(struct expansion *expansion) {
    const struct spec_model *model = expansion->model;
    const struct variant *chosen = &expansion->chosen;
    for (size_t i = 0; i < model->backends.count; i++) {
        const char *backend = model->backends.at[i];
        if (model->kind == MODEL_HUB && model->exported &&
            backend_is_torch(backend_find(backend)) && text_equal(dtype_of(chosen), "int8"))
            continue; /* only ONNX Runtime's tools quantise */
        struct variant own = {0};
        int64_t order = 0;
        for (size_t j = 0; j < chosen->count; j++) {
            const struct variant_value *value = &chosen->at[j];
            if (value->axis == VARIANT_OPTIONS && !is_varied_on(model, backend, value->name))
                continue;
            vec_push(&own, *value);
            order = value->axis == VARIANT_OPTIONS ? expansion->combination : order;
        }
        add_curve(expansion, &own,
                  (struct spec_curve){.backend = backend,
                                      .backend_order = (int64_t)i,
                                      .options_order = order,
                                      .converted = is_converted(model, backend, dtype_of(&own))});
        variant_free(&own);
    }
}

/* Adds each combination of one value from list `index` and from every list after it. */
static void expand(struct expansion *expansion, size_t index) {
    if (index == expansion->lists.count) {
        add_backends(expansion);
        expansion->combination++;
        return;
    }
    const struct value_list *list = &expansion->lists.at[index];
    for (const cJSON *value = list->values->child; value; value = value->next) {
        if (list->axis != VARIANT_OPTIONS)
            expansion->combination = 0;
        variant_add(&expansion->chosen, list->axis, list->name, value);
        expand(expansion, index + 1);
        expansion->chosen.count--;
    }
}

static bool lists_fp32(const cJSON *entry) {
    const cJSON *dtype;
    cJSON_ArrayForEach (dtype, json_get(entry, "dtype"))
        if (text_equal(dtype->valuestring, "fp32"))
            return true;
    return false;
}

/* A converted curve is compared with its source: the model as it is, on its plainest backend. */
static void add_sources(struct expansion *expansion) {
    const struct spec_model *model = expansion->model;
    bool names_fp32 = model->kind != MODEL_PYTHON || lists_fp32(model->entry);
    for (size_t i = 0, count = model->curves.count; i < count; i++) {
        const struct spec_curve converted = model->curves.at[i];
        if (!converted.converted)
            continue;
        struct variant source = variant_parse(converted.variant);
        variant_drop(&source, VARIANT_OPTIONS);
        variant_drop(&source, VARIANT_DTYPE);
        if (names_fp32)
            vec_push(&source, (struct variant_value){VARIANT_DTYPE, .word = "fp32"});
        const char *backend =
            model->exported ? "torch-eager" : backend_find(converted.backend)->plain;
        add_curve(expansion, &source,
                  (struct spec_curve){.backend = backend,
                                      .backend_order = (int64_t)model->backends.count,
                                      .source_only = true});
        variant_free(&source);
    }
}

/* Takes the varied options out of `options`, which the entry may share with other models. */
static bool read_vary(struct spec_model *model, const cJSON *written, struct fault *fault) {
    const cJSON *list, *vary = json_get(model->entry, "vary");
    if (json_get(vary, "python"))
        return fault_at(
            fault, vary,
            "vary: the interpreter cannot vary; make a model for each, with one `group`");
    if (vary && json_get(model->entry, "options"))
        json_set(model->entry, "options", keys_copy_value(model->entry, "options"));
    cJSON_ArrayForEach (list, vary)
        cJSON_DeleteItemFromObjectCaseSensitive(json_get(model->entry, "options"), list->string);
    model->python = json_text(json_get(model->entry, "options"), "python", NULL);
    return model_kinds[model->kind].takes_options ||
           variants_check_options(json_get(written, "vary"), fault);
}

bool variants_check_options(const cJSON *vary, struct fault *fault) {
    const cJSON *list;
    cJSON_ArrayForEach (list, vary) {
        if (is_any_backends_option(list->string))
            continue;
        struct strings names = backend_option_names();
        (void)fault_at(fault, list, "vary: no backend has the option \"%.60s\"", list->string);
        shape_suggest(fault, list->string, (const char *const *)names.at, names.count);
        strings_free(&names);
        return false;
    }
    return true;
}

void variants_warn_of_idle_options(const struct spec_models *models) {
    struct map settled = {0};
    for (int warns = 0; warns <= 1; warns++)
        for (size_t i = 0; i < models->count; i++) {
            const struct spec_model *model = &models->at[i];
            cJSON *list, *vary = json_get(model->entry, "vary");
            cJSON_ArrayForEach (list, vary) {
                bool is_read = false;
                for (size_t j = 0; j < model->backends.count; j++)
                    is_read = is_read || is_varied_on(model, model->backends.at[j], list->string);
                if (warns && !map_get(&settled, list->string))
                    log_warning("vary: none of the backends reads \"%.60s\"", list->string);
                if (warns || is_read)
                    map_put(&settled, list->string, list);
            }
        }
    map_free(&settled);
}

static bool check_parallel(const struct spec_model *model, struct fault *fault) {
    const cJSON *value, *values = json_get(model->entry, "parallel");
    cJSON_ArrayForEach (value, values)
        if (text_equal(value->valuestring, "tensor") && !model_kinds[model->kind].tensor_parallel)
            return fault_at(fault, value, "parallel: %s models cannot be \"tensor\"; use \"data\"",
                            model_kinds[model->kind].name);
    return true;
}

/* Runs before any variant is made, so that a huge spec is refused at no cost. */
static bool check_size(const cJSON *entry, const struct expansion *expansion,
                       double *expanded_bytes, struct fault *fault) {
    double count = 1;
    for (size_t i = 0; i < expansion->lists.count; i++)
        count *= cJSON_GetArraySize(expansion->lists.at[i].values);
    if (count > SPEC_MAX_VARIANTS)
        return fault_at(fault, entry,
                        "its lists of values give %.0f variants, and the limit is %d; shorten them",
                        count, SPEC_MAX_VARIANTS);
    char *printed = json_print(entry);
    *expanded_bytes += count * (double)strlen(printed);
    free(printed);
    return *expanded_bytes <= SPEC_MAX_EXPANDED_BYTES ||
           fault_at(fault, entry,
                    "with every default and variant written out, the spec passes the limit of %d "
                    "MiB here; split it",
                    SPEC_MAX_EXPANDED_BYTES >> 20);
}

bool variants_read(struct spec_model *model, const cJSON *written, double *expanded_bytes,
                   struct fault *fault) {
    if (!check_parallel(model, fault) || !read_vary(model, written, fault))
        return false;
    struct expansion expansion = {.model = model};
    if (model->trains) /* inference is the absence of a mode, as in earlier results */
        vec_push(&expansion.chosen, (struct variant_value){VARIANT_MODE, .word = "train"});
    const char *dtype = model_kinds[model->kind].dtype;
    if (dtype && !json_get(model->entry, "dtype"))
        vec_push(&expansion.chosen, (struct variant_value){VARIANT_DTYPE, .word = dtype});
    /* The competing axes change fastest, so that the variants of one report row are adjacent. */
    find_lists(model->entry, false, &expansion);
    find_lists(model->entry, true, &expansion);
    bool ok = check_size(model->entry, &expansion, expanded_bytes, fault);
    if (ok) {
        expand(&expansion, 0);
        add_sources(&expansion);
    }
    map_free(&expansion.variants);
    map_free(&expansion.seen);
    variant_free(&expansion.chosen);
    free(expansion.lists.at);
    return ok;
}
