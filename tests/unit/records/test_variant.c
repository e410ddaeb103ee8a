#include "common/records/variant.h"
#include "tests/unit/unit.h"

static void assert_and_free(char *text, const char *expected) {
    assert_string_equal(text, expected);
    free(text);
}

UNIT_TEST(prints_what_it_parsed_and_labels_it) {
    static const char *const cases[][2] = {
        {"{}", ""},
        {"{\"dtype\":\"fp32\"}", "fp32"},
        {"{\"parallel\":\"data\"}", "data-parallel"},
        {"{\"dims\":{\"\":0,\"a \\\"b\\\"\":2147483647}}", "=0 a \"b\"=2147483647"},
        {"{\"dims\":{\"dtype\":8,\"h\":224},\"dtype\":\"fp16\",\"parallel\":\"tensor\"}",
         "fp16 dtype=8 h=224 tensor-parallel"},
        {"{\"mode\":\"train\",\"options\":{\"a\":true,\"b\":{\"c\":1}}}",
         "train a=true b={\"c\":1}"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        struct variant variant = variant_parse(cases[i][0]);
        assert_and_free(variant_print(&variant), cases[i][0]);
        assert_and_free(variant_label(cases[i][0]), cases[i][1]);
        variant_free(&variant);
    }
}

UNIT_TEST(a_cell_holds_one_axis_without_its_suffix) {
    struct variant variant = variant_parse("{\"dims\":{\"h\":2,\"w\":3},\"parallel\":\"tensor\"}");
    assert_and_free(variant_cell(&variant, VARIANT_DIMS), "h=2 w=3");
    assert_and_free(variant_cell(&variant, VARIANT_PARALLEL), "tensor");
    assert_and_free(variant_cell(&variant, VARIANT_DTYPE), "");
    variant_free(&variant);
}

UNIT_TEST(skips_what_it_does_not_know) {
    assert_and_free(variant_label("not JSON"), "");
    assert_and_free(variant_label("[1]"), "");
    assert_and_free(variant_label("{\"dims\":{\"a\":null},\"dtype\":\"fp8\",\"later\":1}"), "fp8");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(prints_what_it_parsed_and_labels_it),
        cmocka_unit_test(a_cell_holds_one_axis_without_its_suffix),
        cmocka_unit_test(skips_what_it_does_not_know),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
