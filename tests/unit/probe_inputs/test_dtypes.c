/* Every dtype that a C probe can report is in the one table. */
#include "tests/unit/unit.h"

#include "common/records/dtype.h"
#include "worker/probes/inputs/onnx_types.h"

static void assert_known(const char *name) {
    for (const char *const *known = dtype_names; *known; known++)
        if (text_equal(*known, name))
            return;
    fail_msg("%s is not in the table of dtypes", name);
}

UNIT_TEST(floating_point_elements_are_dtypes) {
    for (enum element element = ELEMENT_FP32; element_is_real(element); element++)
        assert_known(element_name(element));
}

UNIT_TEST(onnx_weight_types_are_dtypes) {
    /* By TensorProto.DataType. Any other weights count as fp32. */
    const char *expected[32] = {
        [2] = "int8", [3] = "int8", [10] = "fp16", [11] = "fp64", [16] = "bf16", [17] = "fp8",
        [18] = "fp8", [19] = "fp8", [20] = "fp8",  [21] = "int4", [22] = "int4", [23] = "fp4"};
    for (int type = 0; type < (int)COUNT_OF(expected); type++) {
        const char *dtype = onnx_file_dtype(&(struct onnx_file){.weight_type = type});
        assert_string_equal(dtype, expected[type] ? expected[type] : "fp32");
        assert_known(dtype);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(floating_point_elements_are_dtypes),
        cmocka_unit_test(onnx_weight_types_are_dtypes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
