#include "common/onnx/plan_sizes.h"

#include <inttypes.h>

#include "common/onnx/plan_fit.h"
#include "common/onnx/plan_values.h"

enum {
    SEQUENCE = 128,
    IMAGE_SIDE = 224,
    IMAGE_CHANNELS = 3,
    IMAGE_RANK = 4,
    AUDIO_SECOND = 16000,
    AUDIO_CHUNK = 512 /* what a streaming voice detector takes at 16 kHz */
};

static bool refuse_name(const struct onnx_plan *plan, const char *name, struct error *error) {
    struct text names = {0};
    for (size_t i = 0; i < plan->axes.count; i++)
        if (plan->axes.at[i]->is_other)
            text_add_item(&names, ", ", "\"%s\"", plan->axes.at[i]->name);
    (void)error_set(error, "dims: \"%s\" is %s; the axes that dims can size are: %s", name,
                    map_get(&plan->axes_by_name, name)
                        ? "the batch axis, which the sweep sizes (`batch_dim` names another)"
                        : "no dynamic axis of this model",
                    names.length ? names.data : "none");
    free(names.data);
    return false;
}

bool plan_sizes_read(struct onnx_plan *plan, const cJSON *dims, struct error *error) {
    if (dims && !cJSON_IsObject(dims))
        return error_set(error, "dims must be an object of sizes by name");
    const cJSON *size;
    cJSON_ArrayForEach (size, dims) {
        struct plan_axis *axis = map_get(&plan->axes_by_name, size->string);
        if (!axis || !axis->is_other)
            return refuse_name(plan, size->string, error);
        if (!json_is_integer(size) || size->valuedouble < 0)
            return error_set(error, "dims: \"%s\" must be a whole number", size->string);
        axis->size = (int64_t)size->valuedouble;
    }
    return true;
}

/* A decoder's mask spans its cached tokens and its new ones. */
static bool is_total(const struct plan_axis *axis) {
    return onnx_plan_name_has(axis->name, "total") ||
           (strchr(axis->name, '+') && onnx_plan_name_has(axis->name, "past"));
}

static bool is_past(const struct plan_axis *axis) {
    return onnx_plan_name_has(axis->name, "past") && !is_total(axis) &&
           !onnx_plan_name_has(axis->name, "encoder cross");
}

static bool is_new_tokens(const struct plan_axis *axis) {
    return !is_past(axis) && !is_total(axis) && !onnx_plan_name_has(axis->name, "encoder") &&
           (onnx_plan_name_has(axis->name, "seq") ||
            onnx_plan_name_has(axis->input->name, "ids$ token embeds"));
}

static struct plan_axis *first_axis(const struct onnx_plan *plan,
                                    bool (*test)(const struct plan_axis *)) {
    for (size_t i = 0; i < plan->axes.count; i++)
        if (!plan->axes.at[i]->is_batch && test(plan->axes.at[i]))
            return plan->axes.at[i];
    return NULL;
}

struct plan_axis *plan_sizes_past(const struct onnx_plan *plan) {
    return first_axis(plan, is_past);
}

struct plan_axis *plan_sizes_new_tokens(const struct onnx_plan *plan) {
    return first_axis(plan, is_new_tokens);
}

static int64_t usual_size(const struct plan_axis *axis, bool has_sample_rate) {
    static const struct {
        const char *words;
        int64_t size;
    } hints[] = {{"+ seq", SEQUENCE}, {"height width", IMAGE_SIDE}, {"channel", IMAGE_CHANNELS}};
    const struct onnx_value *input = axis->input;
    if (is_past(axis))
        return 0;
    if (input->type == ONNX_FLOAT && input->axes.count <= 2 &&
        axis->index + 1 == input->axes.count) {
        if (onnx_plan_name_has(input->name, "input_values wav ^audio$ pcm"))
            return AUDIO_SECOND;
        if (has_sample_rate)
            return AUDIO_CHUNK;
    }
    for (size_t i = 0; i < COUNT_OF(hints); i++)
        if (onnx_plan_name_has(axis->name, hints[i].words))
            return hints[i].size;
    if (input->axes.count != IMAGE_RANK)
        return SEQUENCE;
    int64_t last = input->axes.at[IMAGE_RANK - 1].size;
    bool channels_last = last > 0 && last <= IMAGE_CHANNELS + 1;
    return axis->index == 1 && !channels_last ? IMAGE_CHANNELS : IMAGE_SIDE;
}

/* A list in `constants` sizes its input's one open axis. */
static void size_from_constant(const struct onnx_plan *plan, const struct plan_input *input) {
    struct plan_axis *open = NULL;
    double size = (double)input->listed.count;
    for (size_t i = 0; i < input->declared->axes.count; i++) {
        struct plan_axis *axis = onnx_plan_axis(plan, input, i);
        if (onnx_plan_size(plan, input, i) != PLAN_BATCH)
            size /= (double)onnx_plan_size(plan, input, i);
        else if (axis && !axis->is_batch && open)
            return;
        else if (axis && !axis->is_batch)
            open = axis;
    }
    if (open && size > 1 && isfinite(size))
        open->size = (int64_t)size;
}

/* Makes a decoder's total length the sum of its cache and its new tokens. */
static void relate_cache(struct onnx_plan *plan, bool wants_cache) {
    struct plan_axis *past = plan_sizes_past(plan), *added = plan_sizes_new_tokens(plan),
                     *total = first_axis(plan, is_total);
    if (!past)
        return;
    if (past->assumed && wants_cache)
        past->size = SEQUENCE;
    if (total && !total->assumed && added && added->assumed)
        added->size = total->size > past->size ? total->size - past->size : 1;
    else if (total && !total->assumed && past->assumed && total->size > (added ? added->size : 1))
        past->size = total->size - (added ? added->size : 1);
    for (size_t i = 0; i < plan->axes.count; i++) {
        struct plan_axis *axis = plan->axes.at[i];
        if (!axis->assumed || axis == past || axis == added)
            continue;
        bool unnamed = strchr(axis->name, ':');
        if (unnamed && is_past(axis)) {
            axis->terms[0] = past;
        } else if (is_total(axis) || (unnamed && text_equal(axis->input->name, "attention_mask"))) {
            axis->terms[0] = past;
            axis->terms[1] = added;
            axis->offset = !added;
        }
    }
}

/* An axis follows one that the graph ties it to, if that is given or comes earlier. */
static void follow_ties(struct onnx_plan *plan) {
    size_t count = plan->axes.count < DRY_RUN_AXES ? plan->axes.count : DRY_RUN_AXES;
    for (size_t i = count; i-- > 0;) {
        struct plan_axis *axis = plan->axes.at[i];
        const struct plan_axis *leader = NULL;
        for (size_t j = 0; axis->assumed && !axis->terms[0] && j < count; j++) {
            const struct plan_axis *other = plan->axes.at[j];
            if (plan->uses.tied[i] & other->bit && !other->is_batch && !other->terms[0] &&
                other->input != axis->input && (!other->assumed || (j < i && !leader)))
                leader = other;
        }
        if (leader)
            axis->terms[0] = leader;
    }
}

static void remark(struct onnx_plan *plan) {
    struct strings assumed = {0};
    const char *name = NULL;
    for (size_t i = 0; i < plan->axes.count; i++) {
        const struct plan_axis *axis = plan->axes.at[i];
        if (axis->assumed)
            strings_take(&assumed, text_format("%s=%" PRId64, name = axis->name, axis->size));
        else if (axis->is_other && axis->size == PLAN_BATCH)
            onnx_plan_remark(plan,
                             "Other axes have the batch axis's name, \"%s\", so they grow with the "
                             "batch. Set that name in `dims` to give them a fixed size.",
                             axis->name);
    }
    name = assumed.count == 1 && !strchr(name, ' ') ? name : "NAME";
    char *flag = text_format("--dim %s=%s", name, onnx_plan_name_has(name, "^n$") ? "SIZE" : "N");
    onnx_plan_remark_using(plan, &assumed, flag);
    free(flag);
}

void plan_sizes_choose(struct onnx_plan *plan) {
    bool has_sample_rate = false, wants_cache = false;
    for (size_t i = 0; i < plan->file->inputs.count; i++) {
        const struct plan_input *input = &plan->inputs[i];
        size_from_constant(plan, input);
        has_sample_rate |= plan_values_is_sample_rate(input);
        wants_cache |= plan_values_is_cache_flag(input) && plan_values_switch(input, false) > 0;
    }
    for (size_t i = 0; i < plan->axes.count; i++) {
        struct plan_axis *axis = plan->axes.at[i];
        axis->assumed = !axis->is_batch && axis->size == PLAN_BATCH;
        if (axis->assumed)
            axis->size = usual_size(axis, has_sample_rate);
    }
    relate_cache(plan, wants_cache);
    follow_ties(plan);
    plan_fit_sizes(plan);
    remark(plan);
}
