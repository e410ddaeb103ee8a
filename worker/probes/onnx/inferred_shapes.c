#include "worker/probes/onnx/inferred_shapes.h"

enum {
    MAX_NOTED_SIZES = 512 /* every point stores its notes, and too long ones are dropped */
};

static bool is_open(const struct model *model, const struct onnx_value *output) {
    for (size_t i = 0; i < output->axes.count; i++)
        if (output->axes.at[i].size < 0 &&
            !map_get(&model->inputs.plan.axes_by_name, output->axes.at[i].name))
            return true;
    return !output->ranked;
}

/* False if it is no tensor. */
static bool read_shape(struct model *model, size_t index, cJSON *shape) {
    struct runtime *runtime = &model->runtime;
    struct reply ignored = {0};
    OrtTypeInfo *type = NULL;
    const OrtTensorTypeAndShapeInfo *tensor = NULL;
    int64_t dims[ONNX_MAX_RANK];
    size_t rank = 0;
    bool ok = ORT_CALL(runtime, &ignored, SessionGetOutputTypeInfo(model->session, index, &type)) &&
              ORT_CALL(runtime, &ignored, CastTypeInfoToTensorInfo(type, &tensor)) && tensor &&
              ORT_CALL(runtime, &ignored, GetDimensionsCount(tensor, &rank)) &&
              rank <= ONNX_MAX_RANK &&
              ORT_CALL(runtime, &ignored, GetDimensions(tensor, dims, rank));
    for (size_t i = 0; ok && i < rank; i++)
        cJSON_AddItemToArray(shape, cJSON_CreateNumber((double)dims[i]));
    if (type)
        runtime->api->ReleaseTypeInfo(type);
    return ok;
}

void inferred_shapes_note(struct model *model, struct reply *reply) {
    const struct onnx_values *outputs = &model->file.outputs;
    bool ok = false;
    for (size_t i = 0; i < outputs->count; i++)
        ok |= is_open(model, &outputs->at[i]);
    cJSON *shapes = cJSON_CreateArray();
    int sizes = 0;
    for (size_t i = 0; ok && i < outputs->count; i++) {
        cJSON *shape = cJSON_CreateArray();
        cJSON_AddItemToArray(shapes, shape);
        ok = read_shape(model, i, shape) &&
             (sizes += 1 + cJSON_GetArraySize(shape)) <= MAX_NOTED_SIZES;
    }
    if (ok)
        reply_note(reply, "output_shapes", shapes);
    else
        cJSON_Delete(shapes);
}
