/* An ONNX or .ort file, as `init` and the fingerprint scan it. */
#include "common/onnx/output_shapes.h"
#include "tests/fuzz/fuzz.h"

static void check_input(const struct onnx_value *input) {
    fuzz_require(strlen(input->name) <= ONNX_MAX_NAME && input->axes.count <= ONNX_MAX_RANK,
                 "an input is within the limits");
    fuzz_require(input->index_range >= 0, "a table has no fewer than no rows");
}

static void check_plan(const struct onnx_file *model) {
    struct onnx_plan plan = {0};
    struct error error = {0};
    fuzz_require(onnx_plan_start(&plan, model, NULL, &error) && onnx_plan_finish(&plan, &error),
                 "every model has a plan");
    for (size_t i = 0; i < plan.axes.count; i++)
        fuzz_require(plan.axes.at[i]->is_batch || plan.axes.at[i]->size >= 0,
                     "a dynamic axis is the batch, or has a size");
    struct output_axes *outputs = output_shapes_find(&plan);
    for (size_t i = 0; i < model->outputs.count; i++)
        fuzz_require(!model->outputs.at[i].ranked ||
                         outputs[i].count == model->outputs.at[i].axes.count,
                     "an output keeps its declared rank");
    free(outputs);
    onnx_plan_free(&plan);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length) {
    struct onnx_file model = {0};
    struct error error = {0};
    bool ok = onnx_file_parse(bytes, length, &model, &error);
    fuzz_require_reason(ok, &error);
    for (size_t i = 0; ok && i < model.inputs.count; i++)
        check_input(&model.inputs.at[i]);
    if (ok)
        check_plan(&model);
    onnx_file_free(&model);
    return 0;
}
