#include "common/util/memory.h"
#include "common/util/text.h"
#include "tests/unit/unit.h"

#define REPLACED "\xEF\xBF\xBD"

UNIT_TEST(a_text_grows_and_is_handed_over) {
    struct text text = {0};
    assert_made(text_take(&text), "");
    text_add_bytes(&text, "a\0b", 3);
    text_addf(&text, "%1000d", 7);
    assert_int_equal(text.length, 1003);
    assert_memory_equal(text.data, "a\0b ", 4);
    assert_string_equal(text.data + 1001, " 7");
    assert_made(text_take(&text), "a");
    assert_null(text.data);
}

UNIT_TEST(an_end_may_be_longer_than_the_text) {
    assert_true(text_starts_with("a.onnx", "a.") && text_ends_with("a.onnx", ".onnx"));
    assert_false(text_starts_with("a", "a.") || text_ends_with("x", ".onnx"));
}

UNIT_TEST(printable_text_keeps_every_script_and_no_control) {
    assert_made(text_printable("模型 é 🙂"), "模型 é 🙂");
    assert_made(text_printable("a\tb\r\nc"), "a b  c");
    assert_made(text_printable("\x1b[2J\x7f"), REPLACED "[2J" REPLACED);
    assert_made(text_printable("\xC2\x9B"), REPLACED);
    const char right_to_left[] = {'\xE2', '\x80', '\xAE', '\0'};
    assert_made(text_printable(right_to_left), REPLACED);
}

UNIT_TEST(each_byte_of_invalid_utf8_is_replaced) {
    assert_made(text_printable("\xC0\xAF"), REPLACED REPLACED);              /* overlong */
    assert_made(text_printable("\xED\xA0\x80"), REPLACED REPLACED REPLACED); /* a surrogate */
    assert_made(text_printable("\xF4\x90\x80\x80"), REPLACED REPLACED REPLACED REPLACED);
    assert_made(text_printable("x\xE6\xA8"), "x" REPLACED REPLACED);
}

UNIT_TEST(a_mistyped_word_finds_its_key) {
    const char *const keys[] = {"gpus", "max_cv_ratio", "backends", "baseline"};
    assert_ptr_equal(text_closest("gpu", keys, COUNT_OF(keys)), keys[0]);
    assert_ptr_equal(text_closest("max_cv", keys, COUNT_OF(keys)), keys[1]);
    assert_ptr_equal(text_closest("BAKCENDS", keys, COUNT_OF(keys)), keys[2]);
    assert_null(text_closest("colour", keys, COUNT_OF(keys)));
    char *endless = text_format("%1000s", "gpus");
    assert_null(text_closest(endless, keys, COUNT_OF(keys)));
    free(endless);
}

UNIT_TEST(a_duration_is_rounded_before_its_unit_is_chosen) {
    assert_made(text_duration(-1), "0.0 s");
    assert_made(text_duration(9.96), "10 s");
    assert_made(text_duration(99.6), "2 min");
    assert_made(text_duration(3590), "1 h 0 min");
    assert_made(text_duration(12000), "3 h 20 min");
}

UNIT_TEST(a_variable_replaces_only_its_namesake) {
    struct strings variables = {0};
    strings_add(&variables, "PATHS=1");
    strings_set_variable(&variables, "PATH", "a");
    strings_set_variable(&variables, "PATH", "b=c");
    assert_int_equal(variables.count, 2);
    assert_true(strings_has(&variables, "PATHS=1") && strings_has(&variables, "PATH=b=c"));
    assert_null(variables.at[2]);
    strings_free(&variables);
}

UNIT_TEST(a_suggestion_ends_the_message_only_if_a_name_is_close) {
    const char *const names[] = {"report", "merge"};
    struct error error = {0};
    error_set(&error, "unknown");
    assert_false(error_suggest(&error, "zzzzzz", names, 2));
    assert_true(error_suggest(&error, "reprot", names, 2));
    assert_string_equal(error.message, "unknown; did you mean \"report\"?");
    error_append(&error, "%*s", (int)sizeof error.message, "");
    assert_int_equal(strlen(error.message), sizeof error.message - 1);
}

UNIT_TEST(an_abridged_text_keeps_both_ends_and_whole_characters) {
    char *whole = text_abridge("short", 5), *cut = text_abridge("ab\u00E9 in between \u00E9yz", 6);
    assert_string_equal(whole, "short");
    assert_string_equal(cut, "ab [16 bytes left out] yz");
    free(whole);
    free(cut);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_abridged_text_keeps_both_ends_and_whole_characters),
        cmocka_unit_test(a_text_grows_and_is_handed_over),
        cmocka_unit_test(an_end_may_be_longer_than_the_text),
        cmocka_unit_test(printable_text_keeps_every_script_and_no_control),
        cmocka_unit_test(each_byte_of_invalid_utf8_is_replaced),
        cmocka_unit_test(a_mistyped_word_finds_its_key),
        cmocka_unit_test(a_duration_is_rounded_before_its_unit_is_chosen),
        cmocka_unit_test(a_variable_replaces_only_its_namesake),
        cmocka_unit_test(a_suggestion_ends_the_message_only_if_a_name_is_close),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
