#include "common/util/clock.h"
#include "common/util/memory.h"
#include "tests/unit/unit.h"

UNIT_TEST(durations_are_read_in_each_form) {
    assert_near(clock_parse_duration("90"), 90, 0);
    assert_near(clock_parse_duration("0.5"), 0.5, 0);
    assert_near(clock_parse_duration("90:30"), 5430, 0);
    assert_near(clock_parse_duration("100:02:03"), 360123, 0);
    assert_near(clock_parse_duration("2-01:00:05"), 176405, 0);
}

UNIT_TEST(anything_else_is_no_duration) {
    const char *const texts[] = {
        "",        "soon",    "-5", " 5",  "5s",  "5:",     ":5",    "1:60",
        "1:60:00", "1:2:3:4", "1-", "1-2", "inf", "1-2:30", "1e999", "1-2-0:00:00"};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        if (!isnan(clock_parse_duration(texts[i])))
            fail_msg("\"%s\" was accepted", texts[i]);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(durations_are_read_in_each_form),
        cmocka_unit_test(anything_else_is_no_duration),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
