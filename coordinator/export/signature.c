#include "coordinator/export/signature.h"

#include <inttypes.h>

#include "common/onnx/output_shapes.h"
#include "common/outputs/rows.h"

static const char *const data_types[] = {
    [ONNX_FLOAT] = "TYPE_FP32",    [ONNX_UINT8] = "TYPE_UINT8",   [ONNX_INT8] = "TYPE_INT8",
    [ONNX_UINT16] = "TYPE_UINT16", [ONNX_INT16] = "TYPE_INT16",   [ONNX_INT32] = "TYPE_INT32",
    [ONNX_INT64] = "TYPE_INT64",   [ONNX_STRING] = "TYPE_STRING", [ONNX_BOOL] = "TYPE_BOOL",
    [ONNX_FLOAT16] = "TYPE_FP16",  [ONNX_DOUBLE] = "TYPE_FP64",   [ONNX_UINT32] = "TYPE_UINT32",
    [ONNX_UINT64] = "TYPE_UINT64", [ONNX_BFLOAT16] = "TYPE_BF16",
};

void signature_set_unbatched(struct signature *signature, const char *format, ...) {
    if (signature->unbatched)
        return;
    struct text reason = {0};
    TEXT_ADD_ARGUMENTS(&reason, format);
    signature->unbatched = text_take(&reason);
}

/* NULL, with an error, if Triton has no such type. */
static struct signature_tensor *add_tensor(struct signature_tensors *tensors, const char *role,
                                           const struct onnx_value *value, struct error *error) {
    const char *type = (size_t)value->type < COUNT_OF(data_types) ? data_types[value->type] : NULL;
    if (!type) {
        (void)error_set(error, "its %s \"%s\" %s", role, value->name,
                        value->type ? "has a type that Triton lacks"
                                    : "is a sequence or a map, not a tensor (in skl2onnx, convert "
                                      "with the option zipmap=False)");
        return NULL;
    }
    vec_push(tensors, (struct signature_tensor){text_copy(value->name), type, {0}});
    return &tensors->at[tensors->count - 1];
}

static bool add_size(struct signature_tensor *tensor, int64_t size, struct error *error) {
    vec_push(&tensor->dims, size);
    return size || error_set(error, "\"%s\" has an axis of size 0", tensor->name);
}

static bool add_input(struct signature *signature, const struct plan_input *input,
                      int64_t fixed_batch, struct error *error) {
    const struct onnx_value *value = input->declared;
    struct signature_tensor *tensor = add_tensor(&signature->inputs, "input", value, error);
    if (!tensor)
        return false;
    if (!value->ranked)
        return error_set(error, "the file gives no shape for its input \"%s\"", value->name);
    if (input->batch_axis == PLAN_NO_AXIS)
        signature_set_unbatched(signature, "its input \"%s\" has no batch axis", value->name);
    else if (input->batch_axis > 0)
        signature_set_unbatched(signature, "the batch is axis %d of its input \"%s\"",
                                input->batch_axis, value->name);
    for (size_t i = 0; i < value->axes.count; i++) {
        int64_t size = value->axes.at[i].size;
        bool is_built_in = size < 0 && (int)i == input->batch_axis && fixed_batch > 0;
        if (!add_size(tensor, is_built_in ? fixed_batch : size, error))
            return false;
    }
    return true;
}

/* A bit for each output in which the output check found a fit within these. */
static uint64_t outputs_that_fit(const struct curve *curve, enum row_fit best, enum row_fit worst) {
    uint64_t found = 0;
    for (size_t i = 0; i < curve->points.count; i++) {
        const struct point *point = curve->points.at[i];
        if (point->batch == 1 || !point_ran(point))
            continue;
        struct series stored = series_read(&point->output_rows);
        struct rows rows = rows_read(&stored);
        for (size_t j = 0; j < rows.outputs.count; j++)
            if (rows.outputs.at[j].fit >= best && rows.outputs.at[j].fit <= worst &&
                (uint64_t)rows.outputs.at[j].output < 64)
                found |= UINT64_C(1) << rows.outputs.at[j].output;
        free(rows.outputs.at);
        free(stored.at);
    }
    return found;
}

/* What the output check found of one output. */
struct seen {
    bool lacks_items; /* no axis follows the batch, as in a list of all of a batch's detections */
    bool is_padded;   /* an item's part is longer in a batch than alone */
};

/* A first axis that nothing explains is taken for the batch, as Triton's own completion does. */
static bool has_batch_first(const struct output_axes *axes, bool lacks_items) {
    if (!axes->count || axes->at->kind != OUTPUT_AXIS_UNKNOWN)
        return axes->count && axes->at->kind == OUTPUT_AXIS_BATCH;
    for (size_t i = 1; i < axes->count; i++)
        if (axes->at[i].kind == OUTPUT_AXIS_BATCH)
            return false;
    return !lacks_items;
}

static bool has_other_dynamic_axes(const struct onnx_plan *plan) {
    for (size_t i = 0; i < plan->axes.count; i++)
        if (plan->axes.at[i]->is_other)
            return true;
    return false;
}

/* As in scores for each pair of items. The dry run may take a length for the batch, after a reshape
 * that involves both. So if the model has a length, the file's names must agree. */
static bool has_batch_again(const struct onnx_plan *plan, const struct onnx_value *value,
                            const struct output_axes *axes) {
    for (size_t i = 1; i < axes->count; i++) {
        if (axes->at[i].kind != OUTPUT_AXIS_BATCH)
            continue;
        const char *name = i < value->axes.count ? value->axes.at[i].name : NULL;
        const struct plan_axis *named = name ? map_get(&plan->axes_by_name, name) : NULL;
        if ((named && named->is_batch) || !has_other_dynamic_axes(plan))
            return true;
    }
    return false;
}

/* ONNX Runtime may infer a size where the dry run has lost track. */
static bool has_known_sizes(const struct output_axes *axes) {
    for (size_t i = 1; i < axes->count; i++)
        if (axes->at[i].kind == OUTPUT_AXIS_UNKNOWN)
            return false;
    return axes->ranked;
}

static bool add_output(struct signature *signature, const struct onnx_plan *plan,
                       const struct onnx_value *value, const struct output_axes *axes,
                       struct seen seen, struct error *error) {
    struct signature_tensor *tensor = add_tensor(&signature->outputs, "output", value, error);
    if (!tensor)
        return false;
    if (!axes->ranked)
        signature_set_unbatched(signature, "the file gives no shape for its output \"%s\"",
                                value->name);
    else if (!has_batch_first(axes, seen.lacks_items))
        signature_set_unbatched(signature, "the batch is not the first axis of its output \"%s\"",
                                value->name);
    else if (has_batch_again(plan, value, axes))
        signature_set_unbatched(signature,
                                "the batch is more than one axis of its output \"%s\", so a reply "
                                "would depend on the other requests",
                                value->name);
    if (seen.is_padded && !signature->padded)
        signature->padded = text_copy(value->name);
    for (size_t i = 0; i < axes->count; i++) {
        if (axes->at[i].kind == OUTPUT_AXIS_INFERRED && !signature->doubtful)
            signature->doubtful = text_copy(value->name);
        if (!add_size(tensor, axes->at[i].size, error))
            return false;
    }
    return true;
}

static void free_tensors(struct signature_tensors *tensors) {
    for (size_t i = 0; i < tensors->count; i++) {
        free(tensors->at[i].name);
        free(tensors->at[i].dims.at);
    }
    free(tensors->at);
    *tensors = (struct signature_tensors){0};
}

/* An empty shape is a scalar's or an unknown one, which ONNX Runtime does not tell apart. */
static void take_shape(const cJSON *shape, struct output_axes *axes) {
    size_t rank = (size_t)cJSON_GetArraySize(shape);
    if (!rank || rank > ONNX_MAX_RANK)
        return;
    for (size_t i = 0; i < rank; i++) {
        const cJSON *size = cJSON_GetArrayItem(shape, (int)i);
        enum output_axis_kind kind = rank == axes->count ? axes->at[i].kind : OUTPUT_AXIS_UNKNOWN;
        if (json_is_integer(size) && size->valuedouble >= 0)
            axes->at[i] = (struct output_axis){OUTPUT_AXIS_DECLARED, (int64_t)size->valuedouble};
        else if (kind == OUTPUT_AXIS_BATCH || (kind == OUTPUT_AXIS_UNKNOWN && i == 0))
            axes->at[i] = (struct output_axis){kind, -1};
        else
            axes->at[i] = (struct output_axis){OUTPUT_AXIS_VARIES, -1};
    }
    axes->ranked = true;
    axes->count = rank;
}

/* The probe notes what ONNX Runtime inferred, which overrules the dry run. Older results lack it.
 */
static void take_noted_shapes(const struct curve *curve, struct output_axes *axes, size_t count) {
    for (size_t i = 0; i < curve->points.count; i++) {
        cJSON *notes = cJSON_Parse(curve->points.at[i]->notes);
        const cJSON *shapes = json_get(notes, "output_shapes");
        bool found = (size_t)cJSON_GetArraySize(shapes) == count;
        for (size_t j = 0; found && j < count; j++)
            take_shape(cJSON_GetArrayItem(shapes, (int)j), &axes[j]);
        cJSON_Delete(notes);
        if (found)
            return;
    }
}

static bool add_outputs(struct signature *signature, struct onnx_plan *plan,
                        const struct curve *curve, struct error *error) {
    struct output_axes *axes = output_shapes_find(plan);
    take_noted_shapes(curve, axes, plan->file->outputs.count);
    uint64_t without_items = outputs_that_fit(curve, FIT_WHOLE, FIT_NONE);
    uint64_t padded = outputs_that_fit(curve, FIT_PADDED, FIT_PADDED);
    bool ok = true, known = true;
    for (size_t i = 0; ok && i < plan->file->outputs.count;
         i++, without_items >>= 1, padded >>= 1) {
        struct seen seen = {without_items & 1, padded & 1};
        ok = add_output(signature, plan, &plan->file->outputs.at[i], &axes[i], seen, error);
        known &= has_known_sizes(&axes[i]);
    }
    if (!known)
        free_tensors(&signature->outputs);
    free(axes);
    return ok;
}

bool signature_read(struct signature *signature, const struct onnx_file *file,
                    const struct curve *curve, const cJSON *settings, struct error *error) {
    struct onnx_plan plan = {0};
    /* An export of a Python model has its settings built in, and names its batch axis. */
    bool ok = onnx_plan_start(&plan, file, json_get(settings, "onnx") ? settings : NULL, error);
    int64_t fixed = plan.fixed_batch ? plan.fixed_batch : curve->fixed_batch;
    if (fixed > 0)
        signature_set_unbatched(signature, "it takes only batches of %" PRId64, fixed);
    for (size_t i = 0; ok && i < file->inputs.count; i++)
        ok = add_input(signature, &plan.inputs[i], fixed, error);
    ok = ok && add_outputs(signature, &plan, curve, error);
    onnx_plan_free(&plan);
    return ok;
}

void signature_free(struct signature *signature) {
    free_tensors(&signature->inputs);
    free_tensors(&signature->outputs);
    free(signature->unbatched);
    free(signature->padded);
    free(signature->doubtful);
}
