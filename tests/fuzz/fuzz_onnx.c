/* An ONNX or .ort file, as `init` and the fingerprint scan it. */
#include "common/onnx/onnx_file.h"
#include "tests/fuzz/fuzz.h"

static void check_input(const struct onnx_value *input) {
    fuzz_require(strlen(input->name) <= ONNX_MAX_NAME && input->axes.count <= ONNX_MAX_RANK,
                 "an input is within the limits");
    fuzz_require(input->index_range >= 0, "a table has no fewer than no rows");
    for (size_t i = 0; i < input->axes.count; i++)
        if (input->axes.at[i].size < 0)
            fuzz_require(input->axes.at[i].name && onnx_file_default_size(input, i) > 0,
                         "a dynamic axis has a name and a likely size");
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length) {
    struct onnx_file model = {0};
    struct error error = {0};
    bool ok = onnx_file_parse(bytes, length, &model, &error);
    fuzz_require_reason(ok, &error);
    for (size_t i = 0; ok && i < model.inputs.count; i++)
        check_input(&model.inputs.at[i]);
    onnx_file_free(&model);
    return 0;
}
