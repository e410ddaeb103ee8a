#include "coordinator/aggregate/read/csv_file.h"
#include "tests/unit/unit.h"

struct outcome {
    struct frame frame;
    struct error error;
};

static struct outcome read_bytes(const char *bytes, size_t length) {
    struct outcome outcome = {0};
    struct aggregate_options options = {.loaded_set = COLUMNS_ALL};
    struct row_counts counts = {0};
    struct loader loader = {.options = &options, .frame = &outcome.frame, .counts = &counts};
    FILE *stream = fmemopen((void *)bytes, length, "r");
    csv_file_read(&loader, "a.csv", stream, &outcome.error);
    fclose(stream);
    loader_free(&loader);
    return outcome;
}

static void assert_refused(const char *text, const char *message) {
    struct outcome outcome = read_bytes(text, strlen(text));
    assert_contains(outcome.error.message, message);
    frame_free(&outcome.frame);
}

UNIT_TEST(errors_name_the_line_on_which_the_row_starts) {
    assert_refused("title\n\nmodel,speedup\n\"a\nb\",1\n\nc,fast\n", "a.csv: line 7: speedup:");
    assert_refused("model,speedup\r\na,1\r\n\r\nb,x\r\n", "line 4: speedup:");
    assert_refused("model,speedup\ra,1\rb,x\r", "line 3: speedup:");
    assert_refused("model,speedup\na,1\nb,1,5\n", "line 3: 3 fields, but the header has 2");
    assert_refused("model,speedup,Speedup\n", "line 1: columns 2 and 3 are both called");
}

UNIT_TEST(a_stray_quote_swallows_no_rows) {
    assert_refused("model,note\na,\"open\nb,x\nc,y\n", "line 2: a quote is never closed");
    assert_refused("model,note\na,\"open\nb,x\nc,\"y\"\n", "line 2: text follows a quoted field");
    static const char text[] = "model,note\na,5\" disk\nb,\"say \"\"hi\"\"\"";
    struct outcome outcome = read_bytes(text, strlen(text));
    assert_string_equal(frame_text(frame_find(&outcome.frame, "note"), 0), "5\" disk");
    assert_string_equal(frame_text(frame_find(&outcome.frame, "note"), 1), "say \"hi\"");
    frame_free(&outcome.frame);
}

UNIT_TEST(utf16_is_decoded_across_blocks) {
    enum {
        FACES = 40000
    };
    /* The header's length puts the halves of a surrogate pair either side of each block's end. */
    struct text text = {0};
    text_add_bytes(&text, "\xFF\xFEm\0o\0d\0e\0l\0\n\0", 14);
    for (size_t i = 0; i < FACES; i++)
        text_add_bytes(&text, "\x3D\xD8\x00\xDE", 4);
    struct outcome outcome = read_bytes(text.data, text.length);
    const char *name = frame_text(frame_find(&outcome.frame, "model"), 0);
    assert_int_equal(strlen(name), 4 * FACES);
    assert_true(text_ends_with(name, "\U0001F600"));
    frame_free(&outcome.frame);

    /* Cut within the first character after the header, and within the last. */
    for (size_t length = 15; length < text.length; length += 4 * FACES - 2) {
        outcome = read_bytes(text.data, length);
        assert_contains(outcome.error.message, "cut short");
        frame_free(&outcome.frame);
    }
    free(text.data);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(errors_name_the_line_on_which_the_row_starts),
        cmocka_unit_test(a_stray_quote_swallows_no_rows),
        cmocka_unit_test(utf16_is_decoded_across_blocks),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
