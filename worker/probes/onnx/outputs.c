#include "worker/probes/onnx/outputs.h"

#include "worker/probes/inputs/onnx_types.h"
#include "worker/probes/onnx/labels.h"

/* An output as [outer, batch, inner]; one that is left out has no item_elements. */
struct part {
    const char *data;
    enum element element;
    size_t inner, item_elements;
};

static bool read_shape(struct model *model, OrtValue *value, const OrtTensorTypeAndShapeInfo *info,
                       struct output_tensor *tensor, struct reply *reply) {
    struct runtime *runtime = &model->runtime;
    ONNXTensorElementDataType type;
    size_t rank, elements;
    if (!ORT_CALL(runtime, reply, GetTensorElementType(info, &type)) ||
        !ORT_CALL(runtime, reply, GetDimensionsCount(info, &rank)) ||
        !ORT_CALL(runtime, reply, GetTensorShapeElementCount(info, &elements)))
        return false;
    tensor->is_labels = type == ONNX_TENSOR_ELEMENT_DATA_TYPE_STRING;
    if (rank > ONNX_MAX_RANK ||
        !(tensor->is_labels || onnx_types_element((int)type, &tensor->element)))
        return true;
    tensor->rank = rank;
    elements = tensor->is_labels ? 0 : elements;
    tensor->bytes = elements * element_size(tensor->element);
    return ORT_CALL(runtime, reply, GetDimensions(info, tensor->dims, rank)) &&
           (!elements ||
            ORT_CALL(runtime, reply, GetTensorMutableData(value, (void **)&tensor->data)));
}

bool outputs_tensor(struct model *model, size_t index, struct output_tensor *tensor,
                    struct reply *reply) {
    struct runtime *runtime = &model->runtime;
    *tensor = (struct output_tensor){0};
    OrtValue *value = model->output_values[index];
    int present = 0, is_tensor = 0;
    if (value && (!ORT_CALL(runtime, reply, HasValue(value, &present)) ||
                  !ORT_CALL(runtime, reply, IsTensor(value, &is_tensor))))
        return false;
    if (!present)
        return true;
    if (!is_tensor) {
        tensor->is_labels = true;
        tensor->rank = 2;
        return labels_map_shape(runtime, value, tensor->dims, reply);
    }
    OrtTensorTypeAndShapeInfo *info;
    if (!ORT_CALL(runtime, reply, GetTensorTypeAndShape(value, &info)))
        return false;
    bool ok = read_shape(model, value, info, tensor, reply);
    runtime->api->ReleaseTensorTypeAndShapeInfo(info);
    return ok;
}

/* Checks the axis's declaration as well as its size. Otherwise an axis could match the batch size
 * by chance, and an item's outputs would differ between batch sizes. */
static bool could_be_batch(const struct model *model, const struct onnx_value *declared,
                           const struct output_tensor *tensor, int axis, bool by_name) {
    if (axis < 0 || (size_t)axis >= tensor->rank || (size_t)tensor->dims[axis] != model->batch)
        return false;
    if (declared->axes.count != tensor->rank)
        return !by_name;
    if (declared->axes.at[axis].size >= 0)
        return !by_name && model->inputs.plan.fixed_batch;
    const struct plan_axis *named =
        map_get(&model->inputs.plan.axes_by_name, declared->axes.at[axis].name);
    return named ? named->is_batch : !by_name;
}

static int batch_axis_of(const struct model *model, size_t index,
                         const struct output_tensor *tensor) {
    const struct onnx_value *declared = &model->file.outputs.at[index];
    for (int axis = 0; axis < (int)tensor->rank; axis++)
        if (could_be_batch(model, declared, tensor, axis, true))
            return axis;
    int usual = model->inputs.plan.batch_index;
    if (could_be_batch(model, declared, tensor, usual, false))
        return usual;
    return could_be_batch(model, declared, tensor, 0, false) ? 0 : PLAN_NO_AXIS;
}

static bool read_part(struct model *model, size_t index, struct part *part, struct reply *reply) {
    struct output_tensor tensor;
    if (!outputs_tensor(model, index, &tensor, reply))
        return false;
    int axis = batch_axis_of(model, index, &tensor);
    if (axis == PLAN_NO_AXIS)
        return true;
    *part = (struct part){tensor.data, tensor.element, 1,
                          tensor.bytes / element_size(tensor.element) / model->batch};
    for (size_t i = (size_t)axis + 1; i < tensor.rank; i++)
        part->inner *= (size_t)tensor.dims[i];
    return true;
}

static void place_values(const struct part *part, size_t batch, size_t position,
                         const struct output *output, struct output_place *places) {
    for (size_t i = 0, index = 0; i < output->count; i++, index += output->stride) {
        for (; index >= part->item_elements; part++)
            index -= part->item_elements;
        size_t offset =
            (index / part->inner * batch + position) * part->inner + index % part->inner;
        places[i] =
            (struct output_place){part->data + offset * element_size(part->element), part->element};
    }
}

bool outputs_locate(struct model *model, size_t position, struct output *output,
                    struct output_place places[OUTPUT_MAX_VALUES], struct reply *reply) {
    size_t count = model->file.outputs.count, total = 0;
    struct part *parts = memory_new(count, sizeof *parts);
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++) {
        ok = read_part(model, i, &parts[i], reply);
        total += parts[i].item_elements;
    }
    ok = ok && (total || reply_unsupported(reply, "no output of the model has the batch axis"));
    if (ok) {
        output_start(output, total);
        place_values(parts, model->batch, position, output, places);
    }
    free(parts);
    return ok;
}

bool outputs_report_shapes(struct model *model, struct reply *reply) {
    cJSON *shapes = cJSON_CreateArray();
    reply_set(reply, "shapes", shapes);
    for (size_t i = 0; i < model->file.outputs.count; i++) {
        struct output_tensor tensor;
        if (!outputs_tensor(model, i, &tensor, reply))
            return false;
        cJSON *shape = cJSON_CreateArray();
        for (size_t axis = 0;
             axis < (tensor.data || tensor.rank || tensor.is_labels ? tensor.rank : 1); axis++)
            cJSON_AddItemToArray(shape, cJSON_CreateNumber((double)tensor.dims[axis]));
        cJSON_AddItemToArray(shapes, shape);
    }
    return true;
}

bool outputs_values(struct model *model, size_t output, double *indices, size_t count,
                    outputs_reader *read, const void *backend, struct reply *reply) {
    struct output_tensor tensor = {0};
    if (output < model->file.outputs.count && !outputs_tensor(model, output, &tensor, reply))
        return false;
    double elements = tensor.data || tensor.is_labels;
    for (size_t axis = 0; axis < tensor.rank; axis++)
        elements *= (double)tensor.dims[axis];
    for (size_t i = 0; i < count; i++)
        if (!(indices[i] >= 0 && indices[i] < elements))
            return reply_failed(reply, "output %zu has no element %g", output, indices[i]);
    if (tensor.is_labels)
        return labels_read(&model->runtime, model->output_values[output], indices, count, reply);
    struct output_place *places = memory_new(count, sizeof *places);
    for (size_t i = 0; i < count; i++)
        places[i] = (struct output_place){
            tensor.data + (size_t)indices[i] * element_size(tensor.element), tensor.element};
    bool ok = read(backend, places, count, indices, reply);
    free(places);
    return ok;
}
