#include "coordinator/capacity/arrivals.h"

#include "common/util/memory.h"
#include "tests/unit/unit.h"

static bool parse(const char *content, struct series *times, struct error *error) {
    struct text file = {0};
    text_add(&file, content);
    bool ok = arrivals_parse("trace", &file, times, error);
    free(file.data);
    return ok;
}

/* In each, the second request comes after a quarter of the time. */
UNIT_TEST(each_way_of_saving_a_trace_gives_the_same_pattern) {
    static const char *const files[] = {
        "0.5\n1.25\n3.5",
        "\uFEFF0.5\r\n\r\n1.25\r\n3.5\r\n",
        "3.5\r1.25\r0.5\r",
        "0,5\n1,25\n3,5\n",
        "time\n\"0,5\"\n\"1,25\"\n\"3,5\"\n",
        "500\n1,250\n3,500\n",
        "500\n1.250\n3.500\n",
        "0\n1.000\n4.000\n",
        "1741000000500\n1741000001250\n1741000003500\n",
        "1741000000000000000\n1741000001000000000\n1741000004000000000\n",
        "# timestamp,size\n5.0e-01,9\n# a remark\n1.25e+00,8\n3.5e+00,7\n",
        "Monday\n\nid;Arrival time;n\n;s;\n1;0,5;9\n2;1,25;8\n3;3,5;7\nTotal;5,25;24\n",
        "response_time\tTIMESTAMP\n9\t0.5\n8\t\n8\t1.25\nresponse_time\tTIMESTAMP\n7\t3.5\n",
        "2025-03-04T23:59:59.5Z\n2025-03-05T01:00:00.25+01:00\n2025-03-05T00:00:02.5Z\n",
        "2025-03-04 09:00:00,500\n2025-03-04 09:00:01,250\n2025-03-04 09:00:03,500\n",
        "01/02/2025 23:59:59\n02/02/2025 00:00:00\n02/02/2025 00:00:03\n",
        "02/01/2025 23:59:59\n02/02/2025 00:00:00\n02/02/2025 00:00:03\n",
        "date,time\n2025-03-04,23:59:59.5\n2025-03-05,00:00:00.25\n2025-03-05,00:00:02.5\n",
    };
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        struct series times = {0};
        struct error error = {0};
        if (!parse(files[i], &times, &error) || times.count != 3)
            fail_msg("%s: %zu timestamps; %s", files[i], times.count, error.message);
        assert_near((times.at[1] - times.at[0]) / (times.at[2] - times.at[0]), 0.25, 1e-6);
        free(times.at);
    }
}

UNIT_TEST(a_file_that_is_no_trace_is_refused_with_the_cause) {
    static const char *const cases[][2] = {
        {"", "holds no timestamp"},
        {"5\n5\n", "two different timestamps"},
        {"1\n2\nsoon\n", "line 3: \"soon\" is not a timestamp"},
        {"1\n2\ninf\n", "line 3"},
        {"1\n2025-03-04 09:00:00\n", "like those above it"},
        {"id,size\n1,500\n2,700\n", "which column"},
        {"1,0.5,9\n2,1.5,9\n", "which column"},
        {"timestamp,size\n0,5,9\n", "must be in quotes"},
        {"inter_arrival_ms\n5\n7\n", "gaps"},
        {"timestamp,requests\n0,1\n1,900\n", "\"requests\" seems to count"},
        {"time_ms,start\n5,1\n9,2\n4,3\n", "\"time_ms\", which is in no order, or \"start\""},
        {"[0.5, 1.5]", "JSON"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct series times = {0};
        struct error error = {0};
        assert_false(parse(cases[i][0], &times, &error));
        assert_contains(error.message, cases[i][1]);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_way_of_saving_a_trace_gives_the_same_pattern),
        cmocka_unit_test(a_file_that_is_no_trace_is_refused_with_the_cause),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
