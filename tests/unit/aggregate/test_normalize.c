#include "coordinator/aggregate/read/normalize.h"
#include "coordinator/input/date.h"
#include "coordinator/input/number.h"
#include "tests/unit/unit.h"

/* An expected text that starts with ! is part of an error's message. */
struct example {
    const char *written, *expected;
    unsigned evidence;
};

static void check(enum column_kind kind, const struct example *examples, size_t count) {
    struct text scratch = {0};
    for (const struct example *example = examples; example < examples + count; example++) {
        struct cell_format format = {.marks = example->evidence, .orders = example->evidence};
        struct error error = {0};
        const char *cell = example->written;
        bool ok =
            normalize_cell(&format, &(struct column_info){.kind = kind}, &cell, &scratch, &error);
        if (example->expected[0] == '!')
            assert_contains(error.message, example->expected + 1);
        else
            assert_string_equal(ok ? cell : error.message, example->expected);
    }
    free(scratch.data);
}

UNIT_TEST(numbers_get_one_format) {
    static const struct example examples[] = {
        {"0,85", "0.85", 0},
        {"0,850", "0.850", MARK_POINT},
        {"1.234,5", "1234.5", 0},
        {"1,234,567", "1234567", 0},
        {"1\u00A0234,5", "1234.5", 0},
        {"1'234.5", "1234.5", 0},
        {"\u22121,5E-05", "-1.5E-05", 0},
        {"+640.0", "640", 0},
        {"1,234", "1.234", MARK_COMMA},
        {"1,234", "1234", MARK_POINT},
        {"1.234", "1234", MARK_COMMA},
        {"1,234", "!is ambiguous", 0},
        {"1.234", "!--decimal point", MARK_EITHER},
        {"#N/A", "", 0},
        {"-", "", 0},
        {"inf", "inf", 0},
        {"0x10", "!is not a number", 0},
        {"1,23,4", "!is not a number", 0},
        {"1e", "!is not a number", 0},
        {"15%", "!is not a number", 0},
    };
    check(KIND_NUMBER, examples, COUNT_OF(examples));
}

UNIT_TEST(other_columns_keep_their_text) {
    static const struct example any[] = {
        {"1,2", "1,2", MARK_POINT}, {"6,1", "6.1", MARK_COMMA},  {"None", "None", 0},
        {"1 128", "1 128", 0},      {"caf\xE9", "caf\u00E9", 0}, {"'=x", "=x", 0},
    };
    static const struct example labels[] = {{"2.0", "2.0", 0}, {"1.100", "1.100", MARK_COMMA}};
    static const struct example switches[] = {{"TRUE", "1", 0}, {"no", "0", 0}, {"0.0", "0", 0}};
    check(KIND_ANY, any, COUNT_OF(any));
    check(KIND_LABEL, labels, COUNT_OF(labels));
    check(KIND_SWITCH, switches, COUNT_OF(switches));
}

UNIT_TEST(dates_get_one_format) {
    static const struct example examples[] = {
        {"2025/3/4", "2025-03-04", 0},
        {"20250304", "2025-03-04", 0},
        {"04.03.2025", "2025-03-04", 0},
        {"4.3.25", "2025-03-04", 0},
        {"4-Mar-25", "2025-03-04", 0},
        {"Tuesday, March 4, 2025", "2025-03-04", 0},
        {"45720", "2025-03-04", 0},
        {"1741046400", "2025-03-04", 0},
        {"1741046400500", "2025-03-04 00:00:00.500000", 0},
        {"2025-03-04T01:30:00+02:00", "2025-03-03 23:30:00", 0},
        {"2025-03-04T01:30:00.25Z", "2025-03-04 01:30:00.250000", 0},
        {"20250304013000", "2025-03-04 01:30:00", 0},
        {"3/14/2025 1:05 PM", "2025-03-14 13:05:00", 0},
        {"14/3/25", "2025-03-14", 0},
        {"03/03/2025", "2025-03-03", 0},
        {"04/03/2025", "2025-03-04", DATE_DAY_FIRST},
        {"04/03/2025", "2025-04-03", DATE_MONTH_FIRST},
        {"04/03/2025", "!--date-order", 0},
        {"04/03/2025", "!is ambiguous", DATE_EITHER},
        {"2025-02-30", "!is not a date", 0},
        {"25-03-04", "!is not a date", 0},
        {"2025", "!is not a date", 0},
        {"NaT", "", 0},
    };
    check(KIND_DATE, examples, COUNT_OF(examples));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(numbers_get_one_format),
        cmocka_unit_test(other_columns_keep_their_text),
        cmocka_unit_test(dates_get_one_format),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
