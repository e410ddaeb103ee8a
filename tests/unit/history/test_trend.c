#include "tests/bench/history/simulated_nights.h"
#include "tests/unit/unit.h"

enum {
    NIGHTS = 30
};

static struct trend_night nights[NIGHTS];

/* A digit is a night whose level is that many tenths below 1, "x" is one without a level, and
 * "F" one that failed. */
static struct trend trend_of(const char *levels) {
    size_t count = strlen(levels);
    for (size_t i = 0; i < count; i++)
        nights[i] = (struct trend_night){
            .time = 86400.0 * (double)i,
            .failed = levels[i] == 'F',
            .level = strchr("xF", levels[i]) ? NAN : 1 - 0.1 * (double)(levels[i] - '0')};
    return trend_find(nights, count, SIMULATED_THRESHOLD);
}

static void assert_finds(const char *levels, enum trend_verdict verdict, double change,
                         size_t since) {
    struct trend trend = trend_of(levels);
    assert_int_equal(trend.verdict, verdict);
    assert_near(trend.latest_level / trend.first_level, change, 1e-9);
    assert_int_equal(trend.changes[trend.decisive].first, since);
}

UNIT_TEST(a_step_is_dated_and_sized) {
    assert_finds("000111", TREND_SLOWER, 0.9, 3);
    assert_finds("000000000000111", TREND_SLOWER, 0.9, 12);
    assert_finds("111000000000000", TREND_FASTER, 1 / 0.9, 3);
    assert_finds("x0000xx1111x", TREND_SLOWER, 0.9, 7);
    assert_finds("500000001111111111115", TREND_SLOWER, 0.9, 8);
}

UNIT_TEST(since_is_of_the_largest_change_that_was_not_undone) {
    assert_finds("000001111144444", TREND_SLOWER, 0.6, 10);
    assert_finds("000003333344444", TREND_SLOWER, 0.6, 5);
    assert_finds("555554444400000", TREND_FASTER, 2, 10);
    assert_finds("00000222220000011111", TREND_SLOWER, 0.9, 15);
    assert_finds("111110000022222", TREND_SLOWER, 0.8 / 0.9, 10);
    assert_finds("000003333311111", TREND_SLOWER, 0.9, 5);
}

UNIT_TEST(lasting_failure_is_the_largest_slowdown) {
    assert_finds("000000FFF", TREND_SLOWER, 0, 6);
    assert_finds("0xFxFFx", TREND_SLOWER, 0, 2);
    assert_finds("555000FFF", TREND_SLOWER, 0, 6);
    assert_finds("0F00FF0F00FFFFFFF", TREND_SLOWER, 0, 10);
    static const char *const steady[] = {"000000FF", "000000FxF", "000FFFF000", "FFFFFFF",
                                         "0F00FF0F00FFF"};
    for (size_t i = 0; i < COUNT_OF(steady); i++)
        assert_int_equal(trend_of(steady[i]).verdict, TREND_STEADY);
}

UNIT_TEST(one_or_two_bad_nights_are_no_finding_wherever_they_are) {
    for (size_t count = 1; count <= NIGHTS; count++) {
        for (size_t first = 0; first < count; first++) {
            for (size_t second = first; second < count && second < first + 4; second++) {
                char levels[NIGHTS + 1] = "";
                memset(levels, '0', count);
                levels[first] = levels[second] = '4';
                assert_int_equal(trend_of(levels).verdict, TREND_STEADY);
            }
        }
    }
}

UNIT_TEST(a_step_that_was_undone_is_two_changes_and_no_finding) {
    struct trend trend = trend_of("0000022200000");
    assert_int_equal(trend.verdict, TREND_STEADY);
    assert_int_equal(trend.change_count, 2);
    assert_near(trend.changes[0].ratio, 0.8, 1e-9);
    assert_int_equal(trend.changes[1].first, 8);
}

UNIT_TEST(small_changes_are_listed_only_if_they_add_up) {
    for (int i = 0; i < NIGHTS; i++)
        nights[i] = (struct trend_night){.time = i, .level = i < 5 ? 1 : i < 25 ? 0.98 : 0.96};
    assert_int_equal(trend_find(nights, 25, SIMULATED_THRESHOLD).change_count, 0);
    struct trend trend = trend_find(nights, NIGHTS, SIMULATED_THRESHOLD);
    assert_int_equal(trend.verdict, TREND_SLOWER);
    assert_int_equal(trend.change_count, 2);
    assert_int_equal(trend.changes[trend.decisive].first, 25);
}

UNIT_TEST(few_nights_are_not_judged) {
    assert_false(trend_of("00x555").judged);
    assert_true(trend_of("000000").judged);
    assert_true(isnan(trend_of("xxxxxxx").latest_level));
}

UNIT_TEST(a_drift_follows_the_time_and_not_the_count_of_nights) {
    for (int i = 0; i < NIGHTS; i++) {
        int day = i < 20 ? i : i + 15;
        nights[i] = (struct trend_night){.time = day, .level = pow(0.99, fmax(day - 9, 0))};
    }
    struct trend trend = trend_find(nights, NIGHTS, SIMULATED_THRESHOLD);
    assert_int_equal(trend.change_count, 1);
    assert_true(trend.changes[0].is_drift);
    assert_int_equal(trend.changes[0].first, 10);
    assert_near(trend.latest_level / trend.first_level, pow(0.99, 35), 1e-9);
}

UNIT_TEST(at_most_one_steady_curve_in_a_hundred_is_flagged) {
    static const struct nights_plan plans[] = {
        {NIGHTS, .noise = 0},
        {NIGHTS, .noise = 0.01},
        {NIGHTS, .noise = 0.02},
        {NIGHTS, .noise = 0.05},
        {8, .noise = 0.05},
        {NIGHTS, 0.02, .heavy_tails = true},
        {NIGHTS, 0.02, .bad_share = 0.1},
        {NIGHTS, 0.02, .missing_share = 0.33},
        {NIGHTS, 0.02, -0.1, .start = 10, .end = 20},
    };
    for (size_t i = 0; i < COUNT_OF(plans); i++) {
        struct nights_rates rates = nights_simulate(plans[i], 600);
        assert_near(rates.slower + rates.faster, 0, 0.01);
    }
}

UNIT_TEST(a_step_of_a_tenth_is_found_on_its_night) {
    static const struct nights_plan plans[] = {
        {NIGHTS, 0.02, -0.1, .start = 15},
        {NIGHTS, 0.02, -0.1, .start = 3},
        {NIGHTS, 0.02, -0.1, .start = 27},
        {NIGHTS, 0.01, -0.1, .start = 15},
        {NIGHTS, 0.02, 0.1, .start = 15},
        {NIGHTS, 0.02, -0.1, .start = 15, .heavy_tails = true},
        {NIGHTS, 0.02, -0.1, .start = 15, .missing_share = 0.33},
    };
    for (size_t i = 0; i < COUNT_OF(plans); i++) {
        struct nights_rates rates = nights_simulate(plans[i], 300);
        double misses = plans[i].start == 15 ? 0.01 : 0.03; /* three nights are little evidence */
        assert_near(plans[i].step < 0 ? rates.slower : rates.faster, 1, misses);
        assert_near(rates.on_the_night, 1, 0.08);
    }
}

UNIT_TEST(a_drift_of_a_hundredth_a_night_is_found_near_its_start) {
    static const struct nights_plan plans[] = {
        {NIGHTS, 0.02, .drift = -0.01, .start = 1},
        {NIGHTS, 0.02, .drift = -0.01, .start = 15},
        {NIGHTS, 0.02, .drift = -0.01, .start = 5, .end = 20},
        {NIGHTS, 0.02, .drift = -0.01, .start = 1, .bad_share = 0.05},
    };
    for (size_t i = 0; i < COUNT_OF(plans); i++) {
        struct nights_rates rates = nights_simulate(plans[i], 300);
        assert_near(rates.slower, 1, 0.01);
        assert_near(rates.right_kind, 1, 0.03);
        assert_near(rates.in_range, 1, 0.1);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_step_is_dated_and_sized),
        cmocka_unit_test(since_is_of_the_largest_change_that_was_not_undone),
        cmocka_unit_test(lasting_failure_is_the_largest_slowdown),
        cmocka_unit_test(one_or_two_bad_nights_are_no_finding_wherever_they_are),
        cmocka_unit_test(a_step_that_was_undone_is_two_changes_and_no_finding),
        cmocka_unit_test(small_changes_are_listed_only_if_they_add_up),
        cmocka_unit_test(few_nights_are_not_judged),
        cmocka_unit_test(a_drift_follows_the_time_and_not_the_count_of_nights),
        cmocka_unit_test(at_most_one_steady_curve_in_a_hundred_is_flagged),
        cmocka_unit_test(a_step_of_a_tenth_is_found_on_its_night),
        cmocka_unit_test(a_drift_of_a_hundredth_a_night_is_found_near_its_start),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
