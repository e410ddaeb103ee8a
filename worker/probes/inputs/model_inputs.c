#include "worker/probes/inputs/model_inputs.h"

#include <inttypes.h>

#include "worker/probes/inputs/onnx_types.h"

static bool list_inputs(struct feed *feed, struct reply *reply) {
    feed->count = feed->file->inputs.count;
    feed->inputs = memory_new(feed->count, sizeof *feed->inputs);
    for (size_t i = 0; i < feed->count; i++) {
        struct feed_input *input = &feed->inputs[i];
        input->value = &feed->file->inputs.at[i];
        input->rank = input->value->axes.count;
        for (size_t axis = 0; axis < input->rank; axis++)
            input->dims[axis] = input->value->axes.at[axis].size;
        map_put(&feed->inputs_by_name, input->value->name, input);
        if (!types_element(input->value->type, &input->element))
            return reply_unsupported(reply,
                                     "input \"%s\" is not a tensor of floats, integers or booleans",
                                     input->value->name);
    }
    return true;
}

bool feed_load(struct feed *feed, const struct onnx_file *file, const cJSON *entry,
               struct reply *reply) {
    feed->file = file;
    feed->items = GENERATOR_ITEMS;
    if (!list_inputs(feed, reply) ||
        !feed_find_batch_axes(feed, json_get(entry, "batch_dim"), reply) ||
        !feed_read_dims(feed, json_get(entry, "dims"), reply) ||
        !feed_read_samples(feed, json_get(entry, "inputs"), reply) || !feed_size_axes(feed, reply))
        return false;
    feed_choose_values(feed);
    return true;
}

void feed_free(struct feed *feed) {
    for (size_t i = 0; i < feed->count; i++)
        free(feed->inputs[i].sample.owned);
    free(feed->inputs);
    for (size_t i = 0; i < feed->axes.count; i++)
        free(feed->axes.at[i]);
    free(feed->axes.at);
    map_free(&feed->axes_by_name);
    map_free(&feed->inputs_by_name);
    cJSON_Delete(feed->default_dims);
    samples_close(&feed->samples);
}

char *feed_print_names(const struct feed *feed) {
    struct text names = {0};
    for (size_t i = 0; i < feed->count; i++)
        text_addf(&names, "%s\"%s\"", i ? ", " : "", feed->inputs[i].value->name);
    return text_take(&names);
}

char *feed_print_shape(const struct feed *feed, const struct feed_input *input) {
    struct text shape = {0};
    text_add(&shape, "[");
    for (size_t i = 0; i < input->value->axes.count; i++) {
        const struct onnx_axis *axis = &input->value->axes.at[i];
        const struct feed_axis *named = map_get(&feed->axes_by_name, axis->name);
        text_add(&shape, i ? ", " : "");
        if ((int)i == input->batch_axis)
            text_add(&shape, "items");
        else if (axis->size >= 0)
            text_addf(&shape, "%" PRId64, axis->size);
        else if (named && named->size != FEED_BATCH)
            text_addf(&shape, "%s=%" PRId64, axis->name, named->size);
        else
            text_add(&shape, axis->name);
    }
    text_add(&shape, "]");
    return text_take(&shape);
}
