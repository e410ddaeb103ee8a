/* The sizes of the dynamic axes other than the batch: from `dims`, else the samples, else a
 * default. Axes of one name have one size. */
#include "worker/probes/inputs/model_inputs.h"

static void list_axes(struct feed *feed) {
    for (const struct feed_input *input = feed->inputs; input < feed->inputs + feed->count; input++)
        for (size_t i = 0; i < input->rank; i++) {
            const struct onnx_axis *declared = &input->value->axes.at[i];
            if (declared->size >= 0)
                continue;
            struct feed_axis *axis = map_get(&feed->axes_by_name, declared->name);
            if (!axis) {
                axis = memory_new(1, sizeof *axis);
                *axis = (struct feed_axis){.name = declared->name, .size = FEED_BATCH};
                vec_push(&feed->axes, axis);
                map_put(&feed->axes_by_name, axis->name, axis);
            }
            *((int)i == input->batch_axis ? &axis->is_batch : &axis->is_other) = true;
        }
}

static bool refuse_name(const struct feed *feed, const char *name, struct reply *reply) {
    struct text names = {0};
    for (size_t i = 0; i < feed->axes.count; i++)
        if (feed->axes.at[i]->is_other)
            text_addf(&names, "%s\"%s\"", names.length ? ", " : "", feed->axes.at[i]->name);
    reply_record(reply, REPLY_FAILED, "dims: \"%s\" is %s; the axes that dims can size are: %s",
                 name,
                 map_get(&feed->axes_by_name, name) ? "the batch axis, which the sweep sizes"
                                                    : "no dynamic axis of this model",
                 names.length ? names.data : "none");
    free(names.data);
    return false;
}

bool feed_read_dims(struct feed *feed, const cJSON *dims, struct reply *reply) {
    list_axes(feed);
    if (dims && !cJSON_IsObject(dims))
        return reply_failed(reply, "dims must be an object of sizes by name");
    const cJSON *size;
    cJSON_ArrayForEach (size, dims) {
        struct feed_axis *axis = map_get(&feed->axes_by_name, size->string);
        if (!axis || !axis->is_other)
            return refuse_name(feed, size->string, reply);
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

static int64_t default_size(const struct feed *feed, const struct onnx_value *value, size_t index) {
    const struct feed_axis *past = map_get(&feed->axes_by_name, "past_sequence_length");
    const struct feed_axis *fresh = map_get(&feed->axes_by_name, "sequence_length");
    if (is_total_length(value->axes.at[index].name) && past && past->size >= 0)
        return past->size + (fresh && fresh->size >= 0 ? fresh->size : 1);
    return onnx_file_default_size(value, index);
}

/* Sizes either the total lengths or the other axes, which those depend on. */
static void choose_defaults(struct feed *feed, bool totals) {
    for (const struct feed_input *input = feed->inputs; input < feed->inputs + feed->count; input++)
        for (size_t i = 0; i < input->value->axes.count; i++) {
            struct feed_axis *axis = map_get(&feed->axes_by_name, input->value->axes.at[i].name);
            if (!axis || axis->is_batch || axis->size != FEED_BATCH ||
                is_total_length(axis->name) != totals)
                continue;
            axis->size = default_size(feed, input->value, i);
            if (!feed->default_dims)
                feed->default_dims = cJSON_CreateObject();
            cJSON_AddNumberToObject(feed->default_dims, axis->name, (double)axis->size);
        }
}

static void warn_of_defaults(const cJSON *chosen, struct reply *reply) {
    char *sizes = json_print(chosen);
    reply_warn(
        reply,
        "the spec leaves axes unsized, so they get \"dims\": %s; set dims to your own sizes%s",
        sizes, strcasestr(sizes, "batch") ? ", or batch_dim if one is the batch" : "");
    free(sizes);
}

bool feed_size_axes(struct feed *feed, struct reply *reply) {
    choose_defaults(feed, false);
    choose_defaults(feed, true);
    if (feed->default_dims)
        warn_of_defaults(feed->default_dims, reply);
    for (size_t i = 0; i < feed->axes.count; i++)
        if (feed->axes.at[i]->is_other && feed->axes.at[i]->size == FEED_BATCH)
            reply_warn(reply,
                       "other axes share the batch axis's name, \"%s\", and so its size; "
                       "set that name in dims to fix them",
                       feed->axes.at[i]->name);
    for (struct feed_input *input = feed->inputs; input < feed->inputs + feed->count; input++) {
        if (!input->value->ranked && !input->sample.data)
            return reply_failed(reply,
                                "the model gives no shape for input \"%s\"; export it with "
                                "one, or give samples in `inputs`",
                                input->value->name);
        for (size_t i = 0; i < input->value->axes.count; i++) {
            const struct feed_axis *axis =
                map_get(&feed->axes_by_name, input->value->axes.at[i].name);
            if (axis)
                input->dims[i] = axis->size;
        }
        if (input->batch_axis != FEED_NO_AXIS)
            input->dims[input->batch_axis] = FEED_BATCH;
    }
    return true;
}
