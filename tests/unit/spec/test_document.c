#include "common/spec/document.h"
#include "common/spec/spec.h"
#include "tests/unit/unit.h"

static void assert_bytes_read_as(const void *bytes, size_t length, const char *expected) {
    struct error error = {0};
    cJSON *root = document_parse(bytes, length, &(struct fault){&error, 0});
    if (!root)
        fail_msg("%s", error.message);
    char *printed = json_print(root);
    assert_string_equal(printed, expected);
    free(printed);
    cJSON_Delete(root);
}

static void assert_read_as(const char *text, const char *expected) {
    assert_bytes_read_as(text, strlen(text), expected);
}

static void assert_bytes_refused(const void *bytes, size_t length, int line, const char *message) {
    struct error error = {0};
    struct fault fault = {&error, 0};
    assert_null(document_parse(bytes, length, &fault));
    assert_contains(error.message, message);
    assert_int_equal(fault.line, line);
}

static void assert_refused(const char *text, int line, const char *message) {
    assert_bytes_refused(text, strlen(text), line, message);
}

UNIT_TEST(comments_and_trailing_commas_go) {
    assert_read_as("// a\n{/* b\n*/\"x\":[1,2, /* c */ ], # d \"\n\"y\":3// e\n,}#",
                   "{\"x\":[1,2],\"y\":3}");
    assert_read_as("\uFEFF{\u00A0\"x\":\u00A01\u00A0}", "{\"x\":1}");
    assert_read_as("{\"x\":1} // caf\xE9", "{\"x\":1}");
}

UNIT_TEST(texts_are_left_alone) {
    const char *text = "[\"a//b\",\"/*c*/\",\"#d,]\",\"\\\"//\",\"\\\\\",\"\u00A0\"]";
    assert_read_as(text, text);
}

UNIT_TEST(wide_encodings_are_read_with_and_without_a_mark) {
    static const unsigned text[] = {0xFEFF, '[', '"', 0x6A21, '"', '\r', '\n', ']'};
    for (size_t form = 0; form < 8; form++) {
        size_t width = form & 1 ? 4 : 2, length = 0;
        unsigned char bytes[4 * COUNT_OF(text)];
        for (size_t i = form & 2 ? 1 : 0; i < COUNT_OF(text); i++)
            for (size_t j = 0; j < width; j++)
                bytes[length++] = (unsigned char)(text[i] >> 8 * (form & 4 ? width - 1 - j : j));
        assert_bytes_read_as(bytes, length, "[\"\u6A21\"]");
    }
    assert_bytes_refused("\xFF\xFE[\0]", 5, 0, "not a text file");
    assert_bytes_refused("\x08\x07\x12\x01\0", 5, 0, "not a text file");
}

UNIT_TEST(values_know_their_lines_under_any_line_ending) {
    const char *text = "{/*\r\n*/\"a\":\r[7,\n{\"b\":null}],\r\n\"c\":true}";
    struct error error = {0};
    cJSON *root = document_parse(text, strlen(text), &(struct fault){&error, 0});
    cJSON *list = json_get(root, "a");
    assert_int_equal(fault_line_of(list), 2);
    assert_int_equal(fault_line_of(cJSON_GetArrayItem(list, 0)), 3);
    assert_int_equal(fault_line_of(json_get(cJSON_GetArrayItem(list, 1), "b")), 4);
    assert_int_equal(fault_line_of(json_get(root, "c")), 5);
    cJSON_Delete(root);
}

UNIT_TEST(mistakes_are_named_with_their_line) {
    assert_refused("", 0, "is empty");
    assert_refused("// nothing\n", 0, "is empty");
    assert_refused("{\"a\":1\n\"b\":2}", 2, "at `\"b\":2}`; a comma");
    assert_refused("{\n'a':1}", 2, "at `'a':1}`; use straight double quotes");
    assert_refused("{\n\u201Ca\u201D:1}", 2, "use straight double quotes");
    assert_refused("{\n models:1}", 2, "at `models:1}`; keys and texts go in double quotes");
    assert_refused("{\"a\":\nTrue}", 2, "at `True}`; keys and texts");
    assert_refused("```json\n{}\n```", 1, "Markdown fences");
    assert_refused("[NaN]", 1, "numbers in digits");
    assert_refused("[1,,]", 1, "a value is missing");
    assert_refused("[,]", 1, "a value is missing");
    assert_refused("{\"a\":[1]\n\n", 1, "ends too early");
    assert_refused("{\"a\":[1]", 1, "ends too early");
    assert_refused("{}\n{}", 2, "after the end");
    assert_refused("{\"a\":1\n/* open", 2, "not closed");
    assert_refused("\n[\"a\n\"]", 2, "closing quote");
    assert_refused("[\"C:\\models\"]", 1, "/ in a path");
    assert_refused("[\"C:\\users\"]", 1, "/ in a path");
    assert_refused("[\"a\\u0000b\"]", 1, "cannot hold");
    assert_refused("[\n\"caf\xE9\"]", 2, "save the file as UTF-8");
    assert_refused("[\n1e999]", 2, "too large");
    assert_refused("{\"o\":{\"a\":1,\n\"\\u0061\":2}}", 2,
                   "duplicate key \"a\", first given on line 1");
}

UNIT_TEST(limits_hold) {
    char *text = memory_new(SPEC_MAX_BYTES + 1, 1);
    memset(text, '[', SPEC_MAX_DEPTH);
    memset(text + SPEC_MAX_DEPTH, ']', SPEC_MAX_DEPTH);
    assert_read_as(text, text);
    memset(text, '[', SPEC_MAX_BYTES + 1);
    assert_bytes_refused(text, SPEC_MAX_BYTES + 1, 0, "limit of 16 MiB");
    assert_bytes_refused(text, SPEC_MAX_DEPTH + 1, 1, "limit of 64 levels");
    for (size_t i = 1; i < 2 * SPEC_MAX_VALUES; i++)
        text[i] = i % 2 ? '1' : ',';
    assert_bytes_refused(text, 2 * SPEC_MAX_VALUES, 1, "limit of 2000000 keys and values");
    free(text);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(comments_and_trailing_commas_go),
        cmocka_unit_test(texts_are_left_alone),
        cmocka_unit_test(wide_encodings_are_read_with_and_without_a_mark),
        cmocka_unit_test(values_know_their_lines_under_any_line_ending),
        cmocka_unit_test(mistakes_are_named_with_their_line),
        cmocka_unit_test(limits_hold),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
