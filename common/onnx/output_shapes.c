#include "common/onnx/output_shapes.h"

#include "common/onnx/plan_fit.h"

/* Of the inputs' dynamic axes, in a dry run. */
struct bits {
    uint64_t dynamic, batch;
};

static struct output_axis by_graph(struct onnx_number size, struct bits bits) {
    uint64_t causes = size.axes & bits.dynamic;
    if (!(size.value >= 0 && size.value <= INT32_MAX))
        return (struct output_axis){OUTPUT_AXIS_UNKNOWN, -1};
    if (!causes)
        return (struct output_axis){OUTPUT_AXIS_INFERRED, (int64_t)size.value};
    bool is_batch = causes & bits.batch && size.value == PLAN_FIT_ANY_SIZE;
    return (struct output_axis){is_batch ? OUTPUT_AXIS_BATCH : OUTPUT_AXIS_VARIES, -1};
}

static enum output_axis_kind by_name(const struct onnx_plan *plan, const char *name) {
    const struct plan_axis *axis = map_get(&plan->axes_by_name, name);
    return !axis ? OUTPUT_AXIS_UNKNOWN : axis->is_batch ? OUTPUT_AXIS_BATCH : OUTPUT_AXIS_VARIES;
}

static void find_axes(const struct onnx_plan *plan, const struct onnx_value *output,
                      struct bits bits, struct output_axes *axes) {
    const struct onnx_tensor *tensor = map_get(&plan->file->graph.by_name, output->name);
    /* An axis without a bit would pass for a fixed one. */
    bool followed = tensor && tensor->ranked && plan->axes.count <= DRY_RUN_AXES &&
                    (!output->ranked || (size_t)tensor->rank == output->axes.count);
    axes->ranked = output->ranked || followed;
    axes->count = followed ? (size_t)tensor->rank : output->axes.count;
    for (size_t i = 0; i < axes->count; i++) {
        struct output_axis *axis = &axes->at[i];
        *axis = by_graph(followed ? tensor->dims[i] : DRY_RUN_UNKNOWN, bits);
        if (output->ranked && output->axes.at[i].size >= 0)
            *axis = (struct output_axis){OUTPUT_AXIS_DECLARED, output->axes.at[i].size};
        else if (output->ranked && axis->kind == OUTPUT_AXIS_UNKNOWN)
            axis->kind = by_name(plan, output->axes.at[i].name);
    }
}

struct output_axes *output_shapes_find(struct onnx_plan *plan) {
    struct bits bits = {0};
    for (size_t i = 0; i < plan->axes.count; i++) {
        bits.dynamic |= plan->axes.at[i]->bit;
        bits.batch |= plan->axes.at[i]->is_batch ? plan->axes.at[i]->bit : 0;
    }
    plan_fit_find_uses(plan);
    const struct onnx_values *outputs = &plan->file->outputs;
    struct output_axes *all = memory_new(outputs->count, sizeof *all);
    for (size_t i = 0; i < outputs->count; i++)
        find_axes(plan, &outputs->at[i], bits, &all[i]);
    return all;
}
