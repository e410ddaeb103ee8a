#include "common/onnx/plan_values.h"

#include "common/onnx/plan_sizes.h"

enum {
    UNKNOWN_RANGE = 2, /* 0 and 1 are valid for nearly any use of an integer */
    DIVISOR_RANGE = 8, /* so that items still differ without the 0 */
    BYTE_RANGE = 256,
    SAMPLE_RATE = 16000,
    MAX_SETTINGS = 4 /* elements of an input that holds settings, not data */
};

/* What one input's values must agree with in the others. */
struct context {
    double past, added;                /* a decoder's cached and new tokens */
    const struct plan_input *image;    /* the first with four axes */
    const struct plan_input *sequence; /* the first with a length */
    bool is_decoder;
};

static bool is_real(const struct plan_input *input) {
    int type = input->declared->type;
    return type == ONNX_FLOAT || type == ONNX_FLOAT16 || type == ONNX_DOUBLE ||
           type == ONNX_BFLOAT16;
}

static bool is_named(const struct plan_input *input, const char *words) {
    return onnx_plan_name_has(input->declared->name, words);
}

static bool is_scalar(const struct plan_input *input) {
    const struct onnx_value *declared = input->declared;
    return !declared->axes.count || (declared->axes.count == 1 && declared->axes.at->size == 1);
}

static bool add_constant(struct plan_input *input, const cJSON *value, struct error *error) {
    const cJSON *element;
    if (cJSON_IsArray(value) && value->child) {
        cJSON_ArrayForEach (element, value)
            if (!add_constant(input, element, error))
                return false;
        return true;
    }
    double number = cJSON_IsBool(value) ? cJSON_IsTrue(value) : cJSON_GetNumberValue(value);
    if (isnan(number))
        return error_set(error, "must be a number, true or false, or a list of them");
    if (input->declared->type == ONNX_STRING)
        return error_set(error, "the input takes strings; give it samples in `inputs`");
    if (!is_real(input) && number != floor(number))
        return error_set(error, "the input takes whole numbers, not %g", number);
    vec_push(&input->listed, number);
    return true;
}

bool plan_values_read(struct onnx_plan *plan, const cJSON *constants, struct error *error) {
    if (constants && !cJSON_IsObject(constants))
        return error_set(error, "constants must be an object of values by input");
    const cJSON *value;
    cJSON_ArrayForEach (value, constants) {
        struct plan_input *input = onnx_plan_input(plan, "constants", value->string, error);
        if (!input)
            return false;
        input->is_constant = true;
        input->values = PLAN_LISTED;
        if (!add_constant(input, value, error))
            return error_wrap(error, "constants: \"%s\"", value->string);
    }
    return true;
}

bool plan_values_are_positions(const struct plan_input *input) {
    return !is_real(input) && !input->is_constant && !input->has_samples &&
           is_named(input, "position") &&
           input->declared->axes.count > (size_t)(input->batch_axis != PLAN_NO_AXIS);
}

bool plan_values_is_sample_rate(const struct plan_input *input) {
    return is_scalar(input) && is_named(input, "^sr$ sample_rate sampling_rate samplerate");
}

bool plan_values_is_cache_flag(const struct plan_input *input) {
    return is_scalar(input) && is_named(input, "use_cache use_past has_cache has_past");
}

double plan_values_switch(const struct plan_input *input, bool has_cache) {
    if (input->is_constant)
        return input->listed.at[0];
    if (input->has_samples || !is_scalar(input) || !input->declared->ranked)
        return NAN;
    return plan_values_is_sample_rate(input)                                ? SAMPLE_RATE
           : plan_values_is_cache_flag(input)                               ? (double)has_cache
           : input->declared->type == ONNX_BOOL && !is_named(input, "mask") ? 0
                                                                            : NAN;
}

static double item_elements(const struct onnx_plan *plan, const struct plan_input *input) {
    double elements = 1;
    for (size_t i = 0; i < input->declared->axes.count; i++)
        elements *= fabs((double)onnx_plan_size(plan, input, i));
    return elements;
}

/* The size of the input's axis of time: the dynamic one that the weights leave free, else the first
 * after the batch. 0 if it has none. */
static double length_of(const struct onnx_plan *plan, const struct plan_input *input) {
    double length = 0;
    int best = 0;
    for (size_t i = 0; input && i < input->declared->axes.count; i++) {
        const struct plan_axis *axis = onnx_plan_axis(plan, input, i);
        int64_t size = onnx_plan_size(plan, input, i);
        int score = axis ? 2 + onnx_plan_name_has(axis->name, "seq time len frame ^t$") : size > 1;
        if (size > 0 && score > best) {
            best = score;
            length = (double)size;
        }
    }
    return length;
}

/* "audio_lengths" measures "audio" or "audio_signal"; a plain "length", the first sequence. */
static double length_for(const struct onnx_plan *plan, const struct context *context,
                         const struct plan_input *lengths) {
    const char *name = lengths->declared->name;
    if (context->is_decoder && is_named(lengths, "past cache total seqlens_k"))
        return is_named(lengths, "past cache")
                   ? context->past
                   : context->past + context->added - is_named(lengths, "seqlens_k");
    size_t stem = (size_t)(strcasestr(name, "len") - name);
    stem -= stem && name[stem - 1] == '_';
    for (size_t i = 0; stem && i < plan->file->inputs.count && i < DRY_RUN_AXES; i++) {
        const struct plan_input *other = &plan->inputs[i];
        if (other != lengths && !strncmp(other->declared->name, name, stem) &&
            length_of(plan, other) > 0)
            return length_of(plan, other);
    }
    return context->sequence ? length_of(plan, context->sequence) : NAN;
}

static void list(struct plan_input *input, double value) {
    input->values = PLAN_LISTED;
    vec_push(&input->listed, value);
}

static void list_image_size(const struct onnx_plan *plan, const struct plan_input *image,
                            struct plan_input *input) {
    bool channels_last = onnx_plan_size(plan, image, 3) < onnx_plan_size(plan, image, 1);
    size_t height = channels_last ? 1 : 2;
    for (size_t i = height; i < height + 2; i++)
        list(input, fabs((double)onnx_plan_size(plan, image, i)));
}

/* Lists the values of an input that sets how the model runs; false for one that holds data. */
static bool guess_setting(const struct onnx_plan *plan, const struct context *context,
                          struct plan_input *input) {
    static const double vits_scales[] = {0.667, 1, 0.8}; /* noise, length, noise of the lengths */
    double elements = item_elements(plan, input),
           value = plan_values_switch(input, context->past > 0);
    bool shared = input->batch_axis == PLAN_NO_AXIS || plan->fixed_batch;
    bool is_factor = elements <= MAX_SETTINGS && is_real(input) &&
                     is_named(input, shared ? "scale speed temperature penalty alpha ^pace$"
                                            : "scale_factor _lens$");
    bool is_count = is_scalar(input) && input->batch_axis == PLAN_NO_AXIS && !is_real(input) &&
                    !input->declared->index_range &&
                    !is_named(input, "len position"); /* as of beams */
    if (!isnan(value))
        list(input, value);
    else if (elements == 2 && context->image && is_named(input, "size shape hw"))
        list_image_size(plan, context->image, input);
    else if (elements == 3 && is_real(input) && is_named(input, "^scales$"))
        for (size_t i = 0; i < COUNT_OF(vits_scales); i++)
            list(input, vits_scales[i]);
    else if (is_factor || is_count)
        list(input, 1);
    return input->assumed = input->listed.count;
}

static void choose_random(struct plan_input *input) {
    int type = input->declared->type;
    bool bytes =
        type == ONNX_UINT8 || type == ONNX_INT8 || is_named(input, "byte pixel ^image$ ^images$");
    input->values = is_real(input) ? PLAN_REALS : PLAN_INTEGERS;
    input->range = input->declared->index_range  ? (uint64_t)input->declared->index_range
                   : bytes                       ? BYTE_RANGE
                   : input->declared->is_divisor ? DIVISOR_RANGE
                                                 : UNKNOWN_RANGE;
}

static void choose(const struct onnx_plan *plan, const struct context *context,
                   struct plan_input *input) {
    uint64_t rows = (uint64_t)input->declared->index_range;
    bool is_length = !is_real(input) && is_named(input, "len") && item_elements(plan, input) == 1;
    double length = is_length ? length_for(plan, context, input) : NAN;
    if (is_named(input, "mask") && !(rows && is_named(input, "_id"))) {
        list(input, !is_named(input, "padding_mask pad_mask")); /* those mark what to ignore */
    } else if (guess_setting(plan, context, input)) {
        return;
    } else if (plan_values_are_positions(input)) {
        input->values = PLAN_POSITIONS;
        input->first = (uint64_t)context->past;
        input->range = rows ? rows : UINT32_MAX;
    } else if (!isnan(length) && !rows) {
        list(input, length);
    } else {
        choose_random(input);
    }
}

static struct context find_context(const struct onnx_plan *plan) {
    const struct plan_axis *past = plan_sizes_past(plan), *added = plan_sizes_new_tokens(plan);
    struct context context = {past ? (double)past->size : 0, added ? (double)added->size : 1,
                              .is_decoder = past};
    for (size_t i = plan->file->inputs.count; i-- > 0;) {
        const struct plan_input *input = &plan->inputs[i];
        if (input->declared->axes.count == 4)
            context.image = input;
        if (input->declared->axes.count > 1 && length_of(plan, input) > 0)
            context.sequence = input;
    }
    return context;
}

/* The output check needs items that differ. If nothing else varies, the names misled. */
static void keep_items_distinct(struct onnx_plan *plan) {
    struct plan_input *guessed = NULL;
    for (size_t i = plan->file->inputs.count; i-- > 0;) {
        struct plan_input *input = &plan->inputs[i];
        if (input->batch_axis == PLAN_NO_AXIS)
            continue;
        if (input->has_samples || input->is_constant || input->values == PLAN_REALS ||
            input->values == PLAN_INTEGERS)
            return;
        guessed = input;
    }
    if (guessed && plan->fixed_batch != 1) {
        guessed->assumed = false;
        choose_random(guessed);
    }
}

static char *describe_guess(const struct plan_input *input) {
    struct text text = {0};
    text_addf(&text, "%s=%s", input->declared->name, input->listed.count > 1 ? "[" : "");
    for (size_t i = 0; i < input->listed.count; i++)
        if (input->declared->type == ONNX_BOOL)
            text_addf(&text, "%s%s", i ? ", " : "", input->listed.at[i] != 0 ? "true" : "false");
        else
            text_addf(&text, "%s%.15g", i ? ", " : "", input->listed.at[i]);
    text_add(&text, input->listed.count > 1 ? "]" : "");
    return text_take(&text);
}

bool plan_values_choose(struct onnx_plan *plan, struct error *error) {
    struct context context = find_context(plan);
    for (size_t i = 0; i < plan->file->inputs.count; i++) {
        struct plan_input *input = &plan->inputs[i];
        double elements = item_elements(plan, input), given = (double)input->listed.count;
        if (input->declared->type == ONNX_STRING || input->has_samples)
            continue;
        if (!input->is_constant && input->declared->columns.count)
            choose_random(input); /* among its categories, whatever its name */
        else if (!input->is_constant)
            choose(plan, &context, input);
        else if (given != 1 && given != elements)
            return error_set(error,
                             "constants: \"%s\" has %.0f values, but the input takes %.0f%s; give "
                             "that many, or one for all",
                             input->declared->name, given, elements,
                             input->batch_axis == PLAN_NO_AXIS ? "" : " for each item");
    }
    keep_items_distinct(plan);
    struct strings assumed = {0};
    for (size_t i = 0; i < plan->file->inputs.count; i++)
        if (plan->inputs[i].assumed)
            strings_take(&assumed, describe_guess(&plan->inputs[i]));
    onnx_plan_remark_using(plan, &assumed, "constants");
    return true;
}
