/* Which axis of each input is the batch, and whether the model fixes its size. */
#include <inttypes.h>

#include "worker/probes/inputs/model_inputs.h"

static bool set_axis(struct feed_input *input, const cJSON *choice, struct reply *reply) {
    input->batch_axis = FEED_NO_AXIS;
    if (cJSON_IsNull(choice))
        return true;
    if (choice && !json_is_integer(choice))
        return reply_failed(reply, "batch_dim must be a whole number, or an object of them");
    double axis = choice ? choice->valuedouble : 0;
    double rank = input->value->ranked ? (double)input->rank : ONNX_MAX_RANK;
    if (axis < 0 && input->value->ranked)
        axis += rank;
    if (axis >= 0 && axis < rank)
        input->batch_axis = (int)axis;
    return true;
}

static bool set_named_axis(struct feed *feed, const cJSON *choice, struct reply *reply) {
    struct feed_input *input = map_get(&feed->inputs_by_name, choice->string);
    if (!input) {
        char *names = feed_print_names(feed);
        reply_record(reply, REPLY_FAILED, "batch_dim: there is no input \"%s\"; the inputs are %s",
                     choice->string, names);
        free(names);
        return false;
    }
    if (!set_axis(input, choice, reply))
        return false;
    if (input->batch_axis == FEED_NO_AXIS && !cJSON_IsNull(choice))
        return reply_failed(reply, "batch_dim: input \"%s\" has %zu axes, so no axis %g",
                            choice->string, input->rank, choice->valuedouble);
    return true;
}

/* The size that the file gives the input's batch axis; FEED_BATCH if that is dynamic. */
static int64_t declared_batch(const struct feed_input *input) {
    return input->value->ranked ? input->dims[input->batch_axis] : FEED_BATCH;
}

/* The input whose batch axis decides: one that batch_dim names and the file fixes, else the first
 * with a dynamic one, else the first. */
static const struct feed_input *leading_input(const struct feed *feed, const cJSON *batch_dim) {
    const struct feed_input *leader = NULL;
    for (const struct feed_input *input = feed->inputs; input < feed->inputs + feed->count;
         input++) {
        if (input->batch_axis == FEED_NO_AXIS || declared_batch(input) == 0)
            continue;
        bool dynamic = declared_batch(input) == FEED_BATCH;
        if (!dynamic && json_get(batch_dim, input->value->name))
            return input;
        if (!leader || (dynamic && declared_batch(leader) != FEED_BATCH))
            leader = input;
    }
    return leader;
}

static void warn_fixed(const struct feed_input *leader, struct reply *reply) {
    const char *name = leader->value->name;
    reply_warn(reply,
               "axis %d of input \"%s\" is fixed at %" PRId64
               ", so that is the only batch size; to "
               "sweep, export the model with a dynamic batch axis (in PyTorch: "
               "torch.onnx.export(..., dynamic_axes={\"%s\": {%d: \"batch\"}})), or name another "
               "axis in batch_dim",
               leader->batch_axis, name, declared_batch(leader), name, leader->batch_axis);
}

/* An input whose axis cannot follow the leader's is a parameter, such as a bias or a switch. */
static void exempt_parameters(struct feed *feed, int64_t batch, struct reply *reply) {
    bool warned = false;
    for (struct feed_input *input = feed->inputs; input < feed->inputs + feed->count; input++) {
        if (input->batch_axis == FEED_NO_AXIS || declared_batch(input) == FEED_BATCH ||
            declared_batch(input) == batch)
            continue;
        if (!warned)
            reply_warn(reply,
                       "input \"%s\" does not grow with the batch, since its axis %d is fixed; "
                       "if that is right, give it null in batch_dim",
                       input->value->name, input->batch_axis);
        warned = true;
        input->batch_axis = FEED_NO_AXIS;
    }
}

bool feed_find_batch_axes(struct feed *feed, const cJSON *batch_dim, struct reply *reply) {
    const cJSON *common = cJSON_IsObject(batch_dim) ? NULL : batch_dim;
    const cJSON *by_name = common ? NULL : batch_dim, *choice;
    for (size_t i = 0; i < feed->count; i++)
        if (!set_axis(&feed->inputs[i], common, reply))
            return false;
    cJSON_ArrayForEach (choice, by_name)
        if (!set_named_axis(feed, choice, reply))
            return false;
    const struct feed_input *leader = leading_input(feed, by_name);
    if (!leader && common && common->valuedouble != 0)
        return reply_failed(reply, "batch_dim: no input has an axis %g", common->valuedouble);
    int64_t batch = leader ? declared_batch(leader) : 1;
    feed->batch_axis = leader ? leader->batch_axis : FEED_NO_AXIS;
    exempt_parameters(feed, batch, reply);
    if (batch == FEED_BATCH)
        return true;
    feed->fixed_batch = batch;
    reply_number(reply, "fixed_batch", (double)batch);
    if (leader)
        warn_fixed(leader, reply);
    else
        reply_warn(reply, "no input has a batch axis, so the only batch size is 1; to sweep, "
                          "export the model with a dynamic one");
    return true;
}
