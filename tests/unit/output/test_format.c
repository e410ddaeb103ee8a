#include "coordinator/output/table.h"
#include "tests/unit/unit.h"

/* Prints a table of two rows, the first of which has the given name, and checks the whole text. */
static void assert_printed(const char *name, enum format format, const char *expected) {
    struct table table = {0};
    table_add_column(&table, "name", STYLE_PLAIN);
    table_add_column(&table, "gain", STYLE_RATIO);
    table_add_text(&table, name);
    table_add_number(&table, -12.125);
    table_add_text(&table, "b");
    table_add_number(&table, NAN);
    char *printed;
    size_t length;
    FILE *out = open_memstream(&printed, &length);
    table_print(&table, format, "rows", out);
    fclose(out);
    assert_string_equal(printed, expected);
    free(printed);
    table_free(&table);
}

UNIT_TEST(aligns_by_display_width) {
    assert_printed("模型e\xCC\x81", FORMAT_TABLE,
                   "name      gain\n模型e\xCC\x81  -12.12x\nb            -\n");
}

UNIT_TEST(disarms_escape_sequences) {
    assert_printed("\x1b[2J", FORMAT_TABLE,
                   "name     gain\n\xEF\xBF\xBD[2J  -12.12x\nb           -\n");
}

UNIT_TEST(csv_disarms_formulas_and_keeps_numbers) {
    assert_printed(" =A(\"x\",1)", FORMAT_CSV, "name,gain\n\"' =A(\"\"x\"\",1)\",-12.125\nb,\n");
    assert_printed("-1+A1", FORMAT_CSV, "name,gain\n'-1+A1,-12.125\nb,\n");
    assert_printed("-", FORMAT_CSV, "name,gain\n-,-12.125\nb,\n");
}

UNIT_TEST(json_is_valid_whatever_the_bytes) {
    assert_printed("a\xFF\n\"", FORMAT_JSON,
                   "{\"rows\": [\n{\"name\":\"a\xEF\xBF\xBD\\n\\\"\",\"gain\":-12.125},\n"
                   "{\"name\":\"b\",\"gain\":null}\n]}\n");
}

static void assert_titled(const char *rows_json, size_t name_columns, const char *expected) {
    static const struct column columns[] = {
        {.key = "name"},
        {"class", .in_title = TITLE_IF_SAME},
        {"base", .in_title = TITLE_IF_SAME_OR_BLANK},
        {.key = "range.high"},
        {"next.sizes", .name = "sizes"},
        {0},
    };
    struct table table = {.name_columns = name_columns};
    table_add_columns(&table, columns);
    cJSON *rows = cJSON_Parse(rows_json);
    for (const cJSON *row = rows->child; row; row = row->next)
        table_add_row(&table, row);
    char *printed;
    size_t length;
    FILE *out = open_memstream(&printed, &length);
    table_print_titled(&table, out, "On %s", "cpu");
    fclose(out);
    assert_string_equal(printed, expected);
    free(printed);
    cJSON_Delete(rows);
    table_free(&table);
}

UNIT_TEST(takes_cells_from_json_and_states_shared_values_in_the_title) {
    assert_titled("[]", 0, "");
    assert_titled("[{\"name\":\"a\",\"class\":\"x\",\"base\":\"e\",\"range\":[1,2]},"
                  "{\"name\":\"b\",\"class\":\"x\",\"next\":{\"sizes\":[4,8]}}]",
                  0,
                  "\nOn cpu (class x, base e)\nname  range_high  sizes\na              2  -\n"
                  "b              -  4, 8\n");
    assert_titled("[{\"name\":\"a\",\"class\":\"x\"},{\"name\":\"b\"}]", 0,
                  "\nOn cpu\nname  class\na     x\nb     -\n");
}

UNIT_TEST(continues_a_wide_table_with_the_rows_that_have_more) {
    char *rows = text_format("[{\"name\":\"a\",\"class\":\"%0110d\",\"range\":[1,2]},"
                             "{\"name\":\"longer\"}]",
                             0);
    char *expected = text_format("\nOn cpu\nname    class\na       %0110d\nlonger  -\n"
                                 "\nname  range_high\na              2\n",
                                 0);
    assert_titled(rows, 1, expected);
    free(expected);
    free(rows);
}

UNIT_TEST(numbers_for_people) {
    static const struct {
        double number;
        enum number_style style;
        const char *shown;
    } cases[] = {
        {1048576, STYLE_PLAIN, "1048576"},  {999.96, STYLE_PLAIN, "1000"},
        {12.3456, STYLE_PLAIN, "12.35"},    {0.012, STYLE_PLAIN, "0.0120"},
        {2.5e-7, STYLE_PLAIN, "2.5e-07"},   {0.125, STYLE_PERCENT, "12.5%"},
        {0x1.8p30, STYLE_BYTES, "1.5 GiB"}, {512, STYLE_BYTES, "512 B"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char *shown = format_number(cases[i].number, cases[i].style);
        assert_string_equal(shown, cases[i].shown);
        free(shown);
    }
}

UNIT_TEST(names_the_formats) {
    struct error error = {0};
    enum format format;
    assert_true(format_parse("CSV", &format, &error));
    assert_int_equal(format, FORMAT_CSV);
    assert_false(format_parse("xml", &format, &error));
    assert_contains(error.message, "table, csv or json");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(aligns_by_display_width),
        cmocka_unit_test(disarms_escape_sequences),
        cmocka_unit_test(csv_disarms_formulas_and_keeps_numbers),
        cmocka_unit_test(json_is_valid_whatever_the_bytes),
        cmocka_unit_test(takes_cells_from_json_and_states_shared_values_in_the_title),
        cmocka_unit_test(continues_a_wide_table_with_the_rows_that_have_more),
        cmocka_unit_test(numbers_for_people),
        cmocka_unit_test(names_the_formats),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
