#include "worker/probes/inputs/dynamic_axes.h"

static void list_axes(struct dynamic_axes *axes, const struct input_list *inputs) {
    for (const struct input *input = inputs->at; input < inputs->at + inputs->count; input++)
        for (size_t i = 0; i < input->rank; i++) {
            const struct onnx_axis *declared = &input->declared->axes.at[i];
            if (declared->size >= 0)
                continue;
            struct dynamic_axis *axis = map_get(&axes->by_name, declared->name);
            if (!axis) {
                axis = memory_new(1, sizeof *axis);
                *axis = (struct dynamic_axis){.name = declared->name, .size = INPUT_BATCH};
                vec_push(&axes->all, axis);
                map_put(&axes->by_name, axis->name, axis);
            }
            *((int)i == input->batch_axis ? &axis->is_batch : &axis->is_other) = true;
        }
}

static bool refuse_name(const struct dynamic_axes *axes, const char *name, struct reply *reply) {
    struct text names = {0};
    for (size_t i = 0; i < axes->all.count; i++)
        if (axes->all.at[i]->is_other)
            text_add_item(&names, ", ", "\"%s\"", axes->all.at[i]->name);
    reply_record(reply, REPLY_FAILED, "dims: \"%s\" is %s; the axes that dims can size are: %s",
                 name,
                 map_get(&axes->by_name, name) ? "the batch axis, which the sweep sizes"
                                               : "no dynamic axis of this model",
                 names.length ? names.data : "none");
    free(names.data);
    return false;
}

bool dynamic_axes_read(struct dynamic_axes *axes, const struct input_list *inputs,
                       const cJSON *dims, struct reply *reply) {
    list_axes(axes, inputs);
    if (dims && !cJSON_IsObject(dims))
        return reply_failed(reply, "dims must be an object of sizes by name");
    const cJSON *size;
    cJSON_ArrayForEach (size, dims) {
        struct dynamic_axis *axis = map_get(&axes->by_name, size->string);
        if (!axis || !axis->is_other)
            return refuse_name(axes, size->string, reply);
        if (!json_is_integer(size) || size->valuedouble < 0)
            return reply_failed(reply, "dims: \"%s\" must be a whole number", size->string);
        axis->size = (int64_t)size->valuedouble;
    }
    return true;
}

/* A decoder's mask spans its cached tokens and its new ones, under one of these names. */
static bool is_total_length(const char *name) {
    return text_equal(name, "total_sequence_length") ||
           text_starts_with(name, "past_sequence_length +");
}

static int64_t default_size(const struct dynamic_axes *axes, const struct onnx_value *value,
                            size_t index) {
    const struct dynamic_axis *past = map_get(&axes->by_name, "past_sequence_length");
    const struct dynamic_axis *added = map_get(&axes->by_name, "sequence_length");
    if (is_total_length(value->axes.at[index].name) && past && past->size >= 0)
        return past->size + (added && added->size >= 0 ? added->size : 1);
    return onnx_file_default_size(value, index);
}

/* Sizes only the total lengths, or only the rest: the totals depend on the rest. */
static void choose_defaults(struct dynamic_axes *axes, const struct input_list *inputs,
                            bool totals) {
    for (const struct input *input = inputs->at; input < inputs->at + inputs->count; input++)
        for (size_t i = 0; i < input->declared->axes.count; i++) {
            struct dynamic_axis *axis = map_get(&axes->by_name, input->declared->axes.at[i].name);
            if (!axis || axis->is_batch || axis->size != INPUT_BATCH ||
                is_total_length(axis->name) != totals)
                continue;
            axis->size = default_size(axes, input->declared, i);
            if (!axes->defaults)
                axes->defaults = cJSON_CreateObject();
            cJSON_AddNumberToObject(axes->defaults, axis->name, (double)axis->size);
        }
}

static void warn_of_defaults(const cJSON *chosen, struct reply *reply) {
    struct text sizes = {0};
    text_add(&sizes, "");
    const cJSON *size;
    cJSON_ArrayForEach (size, chosen)
        text_add_item(&sizes, ", ", "%s=%.0f", size->string, size->valuedouble);
    reply_warn(reply, "using %s by default; set yours with --dim NAME=N, or \"dims\" in a spec%s",
               sizes.data,
               strcasestr(sizes.data, "batch") ? "; name a batch axis in batch_dim" : "");
    free(sizes.data);
}

bool dynamic_axes_apply(struct dynamic_axes *axes, struct input_list *inputs, struct reply *reply) {
    choose_defaults(axes, inputs, false);
    choose_defaults(axes, inputs, true);
    if (axes->defaults)
        warn_of_defaults(axes->defaults, reply);
    for (size_t i = 0; i < axes->all.count; i++)
        if (axes->all.at[i]->is_other && axes->all.at[i]->size == INPUT_BATCH)
            reply_warn(reply,
                       "other axes have the batch axis's name, \"%s\", so they grow with the "
                       "batch; set that name in dims to give them a fixed size",
                       axes->all.at[i]->name);
    for (struct input *input = inputs->at; input < inputs->at + inputs->count; input++) {
        if (!input->declared->ranked && !input->sample.data)
            return reply_failed(reply,
                                "the model gives no shape for input \"%s\"; export it with "
                                "one, or give samples in `inputs`",
                                input->declared->name);
        for (size_t i = 0; i < input->declared->axes.count; i++) {
            const struct dynamic_axis *axis =
                map_get(&axes->by_name, input->declared->axes.at[i].name);
            if (axis)
                input->dims[i] = axis->size;
        }
        if (input->batch_axis != INPUT_NO_AXIS)
            input->dims[input->batch_axis] = INPUT_BATCH;
    }
    return true;
}

uint64_t dynamic_axes_sequence_length(const struct dynamic_axes *axes) {
    for (size_t i = 0; i < axes->all.count; i++)
        if (axes->all.at[i]->size > 0)
            return (uint64_t)axes->all.at[i]->size;
    return 1;
}

void dynamic_axes_free(struct dynamic_axes *axes) {
    for (size_t i = 0; i < axes->all.count; i++)
        free(axes->all.at[i]);
    free(axes->all.at);
    map_free(&axes->by_name);
    cJSON_Delete(axes->defaults);
}
