#include "common/records/stats.h"
#include "common/util/memory.h"
#include "tests/unit/unit.h"

UNIT_TEST(mean_and_deviation) {
    const double values[] = {2, 4, 4, 4, 5, 5, 7, 9};
    assert_near(stats_mean(values, 8), 5, 1e-12);
    assert_near(stats_stdev(values, 8), sqrt(32.0 / 7), 1e-12);
    assert_near(stats_stdev(values, 1), 0, 0);
}

UNIT_TEST(equal_values_have_an_exact_mean_and_no_margin) {
    const double values[] = {0.1, 0.1, 0.1, 0.1, 0.1, 0.1, 0.1};
    assert_near(stats_mean(values, 7), 0.1, 0);
    assert_near(stats_margin(values, 7, 0), 0, 0);
}

UNIT_TEST(quantiles_interpolate_in_any_order) {
    for (size_t stride = 1; stride < 101; stride++) {
        double values[101];
        for (size_t i = 0; i < COUNT_OF(values); i++)
            values[i] = i * stride % 101;
        assert_near(stats_lower_median(values, 101), 50, 0);
        assert_near(stats_quantile(values, 101, 0.995), 99.5, 1e-9);
        assert_near(stats_quantile(values, 101, 0), 0, 0);
        assert_near(stats_quantile(values, 101, 1), 100, 0);
    }
    double repeated[] = {3, 1, 3, 1};
    assert_near(stats_quantile(repeated, 4, 0.5), 2, 0);
    assert_near(stats_lower_median(repeated, 4), 1, 0);
}

UNIT_TEST(factors_match_students_table) {
    const double table[][2] = {{0, 12.706}, {1, 12.706}, {2, 4.303},  {4, 2.776},      {5, 2.571},
                               {10, 2.228}, {30, 2.042}, {120, 1.98}, {INFINITY, 1.96}};
    for (size_t i = 0; i < COUNT_OF(table); i++)
        assert_near(stats_t95(table[i][0]), table[i][1], 0.004);
}

UNIT_TEST(factors_for_small_chances_match_students_table) {
    const double table[][3] = {{0.05, 1, 12.706},       {0.02, 4, 3.747},
                               {0.001, 10, 4.587},      {0.001, 2, 31.599},
                               {0.02, INFINITY, 2.326}, {1e-6, INFINITY, 4.892}};
    for (size_t i = 0; i < COUNT_OF(table); i++)
        assert_near(stats_t(table[i][0], table[i][1]), table[i][2], 0.004);
}

UNIT_TEST(one_value_has_a_margin_only_with_a_known_deviation) {
    const double value = 10;
    assert_true(isnan(stats_margin(&value, 1, 0)));
    assert_true(stats_margin(&value, 1, 1) > 1.96 && stats_margin(&value, 1, 1) < 6);
}

UNIT_TEST(runs_of_like_values_widen_the_margin) {
    double alternating[200], runs[200];
    for (size_t i = 0; i < 200; i++) {
        alternating[i] = i % 2;
        runs[i] = i % 40 < 20;
    }
    assert_true(stats_margin(runs, 200, 0) > 3 * stats_margin(alternating, 200, 0));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(mean_and_deviation),
        cmocka_unit_test(equal_values_have_an_exact_mean_and_no_margin),
        cmocka_unit_test(quantiles_interpolate_in_any_order),
        cmocka_unit_test(factors_match_students_table),
        cmocka_unit_test(factors_for_small_chances_match_students_table),
        cmocka_unit_test(one_value_has_a_margin_only_with_a_known_deviation),
        cmocka_unit_test(runs_of_like_values_widen_the_margin),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
