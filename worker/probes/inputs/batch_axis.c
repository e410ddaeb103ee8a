#include "worker/probes/inputs/batch_axis.h"

#include <inttypes.h>

static bool set_axis(struct input *input, const cJSON *choice, struct reply *reply) {
    input->batch_axis = INPUT_NO_AXIS;
    if (cJSON_IsNull(choice))
        return true;
    if (choice && !json_is_integer(choice))
        return reply_failed(reply, "batch_dim must be a whole number, or an object of them");
    double axis = choice ? choice->valuedouble : 0;
    double rank = input->declared->ranked ? (double)input->rank : ONNX_MAX_RANK;
    if (axis < 0 && input->declared->ranked)
        axis += rank;
    if (axis >= 0 && axis < rank)
        input->batch_axis = (int)axis;
    return true;
}

static bool set_named_axis(struct input_list *inputs, const cJSON *choice, struct reply *reply) {
    struct input *input = map_get(&inputs->by_name, choice->string);
    if (!input) {
        char *names = input_list_names(inputs);
        reply_record(reply, REPLY_FAILED, "batch_dim: there is no input \"%s\"; the inputs are %s",
                     choice->string, names);
        free(names);
        return false;
    }
    if (!set_axis(input, choice, reply))
        return false;
    if (input->batch_axis == INPUT_NO_AXIS && !cJSON_IsNull(choice))
        return reply_failed(reply, "batch_dim: input \"%s\" has %zu axes, so no axis %g",
                            choice->string, input->rank, choice->valuedouble);
    return true;
}

/* The size that the file gives the input's batch axis; INPUT_BATCH if that is dynamic. */
static int64_t declared_batch(const struct input *input) {
    return input->declared->ranked ? input->dims[input->batch_axis] : INPUT_BATCH;
}

/* The input that decides whether the batch size is fixed: one that batch_dim names and the file
 * fixes, else the first with a dynamic batch axis, else the first. */
static const struct input *main_input(const struct input_list *inputs, const cJSON *batch_dim) {
    const struct input *chosen = NULL;
    for (const struct input *input = inputs->at; input < inputs->at + inputs->count; input++) {
        if (input->batch_axis == INPUT_NO_AXIS || declared_batch(input) == 0)
            continue;
        bool dynamic = declared_batch(input) == INPUT_BATCH;
        if (!dynamic && json_get(batch_dim, input->declared->name))
            return input;
        if (!chosen || (dynamic && declared_batch(chosen) != INPUT_BATCH))
            chosen = input;
    }
    return chosen;
}

static void warn_fixed(const struct input *chosen, struct reply *reply) {
    const char *name = chosen->declared->name;
    reply_warn(reply,
               "axis %d of input \"%s\" is fixed at %" PRId64
               ", so that is the only batch size; to "
               "sweep, export the model with a dynamic batch axis (in PyTorch: "
               "torch.onnx.export(..., dynamic_axes={\"%s\": {%d: \"batch\"}})), or name another "
               "axis in batch_dim",
               chosen->batch_axis, name, declared_batch(chosen), name, chosen->batch_axis);
}

/* An input whose axis is fixed at another size than the main input's is a parameter, such as a bias
 * or a switch. */
static void exempt_parameters(struct input_list *inputs, int64_t batch, struct reply *reply) {
    bool warned = false;
    for (struct input *input = inputs->at; input < inputs->at + inputs->count; input++) {
        if (input->batch_axis == INPUT_NO_AXIS || declared_batch(input) == INPUT_BATCH ||
            declared_batch(input) == batch)
            continue;
        if (!warned)
            reply_warn(reply,
                       "input \"%s\" does not grow with the batch, since its axis %d is fixed; "
                       "if that is right, give it null in batch_dim",
                       input->declared->name, input->batch_axis);
        warned = true;
        input->batch_axis = INPUT_NO_AXIS;
    }
}

bool batch_axis_find(struct batch_axis *found, struct input_list *inputs, const cJSON *batch_dim,
                     struct reply *reply) {
    const cJSON *common = cJSON_IsObject(batch_dim) ? NULL : batch_dim;
    const cJSON *by_name = common ? NULL : batch_dim, *choice;
    for (size_t i = 0; i < inputs->count; i++)
        if (!set_axis(&inputs->at[i], common, reply))
            return false;
    cJSON_ArrayForEach (choice, by_name)
        if (!set_named_axis(inputs, choice, reply))
            return false;
    const struct input *chosen = main_input(inputs, by_name);
    if (!chosen && common && common->valuedouble != 0)
        return reply_failed(reply, "batch_dim: no input has an axis %g", common->valuedouble);
    int64_t batch = chosen ? declared_batch(chosen) : 1;
    found->index = chosen ? chosen->batch_axis : INPUT_NO_AXIS;
    exempt_parameters(inputs, batch, reply);
    if (batch == INPUT_BATCH)
        return true;
    found->fixed_size = batch;
    reply_number(reply, "fixed_batch", (double)batch);
    if (chosen)
        warn_fixed(chosen, reply);
    else
        reply_warn(reply, "no input has a batch axis, so the only batch size is 1; to sweep, "
                          "export the model with a dynamic one");
    return true;
}
