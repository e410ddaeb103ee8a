#include "worker/probes/inputs/model_inputs.h"

bool model_inputs_load(struct model_inputs *inputs, const struct onnx_file *file,
                       const cJSON *entry, struct reply *reply) {
    struct input_list *list = &inputs->list;
    struct dynamic_axes *axes = &inputs->axes;
    if (!input_list_read(list, file, reply) ||
        !batch_axis_find(&inputs->batch_axis, list, json_get(entry, "batch_dim"), reply) ||
        !dynamic_axes_read(axes, list, json_get(entry, "dims"), reply) ||
        !sample_inputs_read(&inputs->samples, json_get(entry, "inputs"), list, axes, reply) ||
        !dynamic_axes_apply(axes, list, reply))
        return false;
    uint64_t sequence_length = dynamic_axes_sequence_length(axes);
    for (size_t i = 0; i < list->count; i++)
        input_choose_values(&list->at[i], sequence_length);
    return true;
}

void model_inputs_free(struct model_inputs *inputs) {
    input_list_free(&inputs->list);
    dynamic_axes_free(&inputs->axes);
    samples_close(&inputs->samples);
}
