#include "tests/doubles/model/coverage.h"
#include "tests/unit/unit.h"
#include "worker/stop/stop.h"

static struct point *measure(struct model model, struct goal goal) {
    struct strategy_choice choice = strategy_named(stop_schema_at, "auto");
    return model_measure(&model, &choice, 1, &goal, 1);
}

static struct point *measure_trace(double (*latency_at)(size_t call), struct goal goal) {
    struct strategy_choice choice = strategy_named(stop_schema_at, "auto");
    struct point *point = record_new(&point_type);
    point->batch = 1;
    for (size_t more; (more = stop_decide(&choice, &goal, point));)
        while (more-- > 0)
            vec_push(&point->samples, latency_at(point->samples.count));
    return point;
}

/* Checks a point, and frees it. */
static void expect(struct point *point, const char *reason, int64_t min_taken, int64_t max_taken) {
    assert_string_equal(point->stop_reason, reason);
    assert_in_range(point->samples_taken, min_taken, max_taken);
    assert_true(point->interval_low <= point->throughput);
    assert_true(point->interval_high >= point->throughput);
    record_free(&point_type, point);
}

static const struct goal none = {0};

/* The size to beat takes 10 ms. */
static const struct goal to_beat = {
    .precision = 0.01, .throughput_to_beat = 100, .worthwhile_gain = 0.03, .noise = 0.02};

UNIT_TEST(is_the_default) {
    assert_string_equal(stop_schema_at(0)->name, "auto");
}

UNIT_TEST(noise_decides_the_number_of_samples) {
    expect(measure((struct model){.base_ms = 10}, none), "precise", 10, 10);
    expect(measure((struct model){.base_ms = 10, .noise = 0.06}, none), "precise", 30, 200);
}

UNIT_TEST(finds_the_end_of_any_warm_up) {
    const double decays[] = {0, 1, 4, 12};
    for (size_t i = 0; i < COUNT_OF(decays); i++)
        for (uint64_t seed = 0; seed < 20; seed++) {
            struct point *point = measure((struct model){.base_ms = 10,
                                                         .noise = 0.01,
                                                         .cold_excess = 5,
                                                         .cold_decay = decays[i],
                                                         .seed = seed},
                                          none);
            assert_near(point->mean_ms, 10, 0.2);
            assert_int_equal(point->status, POINT_OK);
            expect(point, "precise", 11, 200);
        }
}

static double spiked(size_t call) {
    return call == 7 ? 200 : 10;
}

UNIT_TEST(a_spike_counts_in_the_tail_but_not_in_the_mean) {
    struct point *point = measure_trace(spiked, none);
    assert_near(point->mean_ms, 10, 0);
    assert_true(point->p99_ms > 100);
    assert_int_equal(point->samples_kept, point->samples_taken - 1);
    expect(point, "precise", 11, 11);
}

static double spiked_twice(size_t call) {
    return call == 1 || call == 2 ? 40 : 9.5;
}

UNIT_TEST(two_spikes_in_three_samples_make_no_loser) {
    struct point *point = measure_trace(spiked_twice, to_beat);
    assert_near(point->mean_ms, 9.5, 0);
    assert_near(point->stdev_ms, 0, 0);
    expect(point, "precise", 4, 10);
}

static double slow_every_third(size_t call) {
    return call % 3 == 2 ? 40 : 10;
}

UNIT_TEST(frequent_slow_calls_are_no_spikes) {
    struct point *point = measure_trace(slow_every_third, none);
    assert_near(point->mean_ms, 20, 0.5);
    assert_int_equal(point->status, POINT_UNSTABLE);
    expect(point, "max_samples", 200, 200);
}

static double ever_faster(size_t call) {
    return 100 * pow(0.99, call);
}

static double ever_slower(size_t call) {
    return 100 * pow(1.02, call);
}

UNIT_TEST(gives_up_on_a_model_that_never_settles) {
    struct point *point = measure_trace(ever_faster, none);
    assert_int_equal(point->status, POINT_UNSTABLE);
    expect(point, "max_samples", 200, 200);
    point = measure_trace(ever_slower, none);
    assert_int_equal(point->flags, FLAG_UNSETTLED);
    expect(point, "max_seconds", 100, 200);
}

UNIT_TEST(a_slow_model_ends_before_the_watchdog_would_end_it) {
    struct point *point = measure((struct model){.base_ms = 70000}, none);
    assert_int_equal(point->status, POINT_OK);
    expect(point, "max_seconds", 2, 2);
}

UNIT_TEST(cheap_samples_are_many_but_bounded) {
    expect(measure((struct model){.base_ms = 0.1}, none), "precise", 99, 101);
    expect(measure((struct model){.base_ms = 1e-6}, none), "precise", 500, 500);
    expect(measure((struct model){.base_ms = 1e-4}, (struct goal){.min_seconds = 2}), "enough",
           400000, 400000);
}

static double stalling(size_t call) {
    return call < 4 ? 5 : 200;
}

UNIT_TEST(a_turn_fills_its_time_and_no_more_if_the_host_stalls) {
    struct goal turn = {.min_samples = 1, .fill_ms = 100, .noise = 0.01};
    expect(measure((struct model){.base_ms = 5}, turn), "enough", 20, 20);
    expect(measure((struct model){.base_ms = 500}, turn), "enough", 1, 1);
    expect(measure_trace(stalling, turn), "enough", 5, 10);
}

UNIT_TEST(drops_a_loser_and_measures_a_close_size) {
    expect(measure((struct model){.base_ms = 15}, to_beat), "loser", 2, 2);
    expect(measure((struct model){.base_ms = 9.6}, to_beat), "precise", 3, 6);
}

static double spiked_after_warm_up(size_t call) {
    return call < 2 ? 50 : 8;
}

UNIT_TEST(a_spike_does_not_make_a_loser) {
    struct goal goal = to_beat;
    goal.warmup = 1;
    struct point *point = measure_trace(spiked_after_warm_up, goal);
    assert_near(point->mean_ms, 8, 0);
    record_free(&point_type, point);
}

UNIT_TEST(a_long_warm_up_is_sat_out_only_for_a_gain) {
    struct model model = {.base_ms = 11, .cold_excess = 2, .cold_decay = 4};
    struct goal goal = to_beat;
    goal.warmup = 20;
    for (size_t i = 0; i < GOAL_COLD_SAMPLES; i++)
        goal.warmup_profile[i] = 1 + 2 * exp(i / -4.0);
    struct point *point = measure(model, goal);
    assert_int_equal(point->status, POINT_UNSTABLE);
    assert_true(point->interval_high > 1000 / 11.0);
    expect(point, "left_cold", 2, 2);
    model.base_ms = 9;
    point = measure(model, goal);
    assert_near(point->mean_ms, 9, 0.15);
    record_free(&point_type, point);
    /* Or where it costs next to nothing. */
    model.base_ms = 0.11;
    goal.throughput_to_beat *= 100;
    point = measure(model, goal);
    assert_near(point->mean_ms, 0.11, 0.002);
    record_free(&point_type, point);
}

UNIT_TEST(minimums_hold_under_every_strategy) {
    for (size_t i = 0; stop_schema_at(i); i++) {
        struct strategy_choice choice = strategy_named(stop_schema_at, stop_schema_at(i)->name);
        struct model model = {.base_ms = 4, .cold_excess = 100};
        expect(model_measure(&model, &choice, 1, &(struct goal){.min_samples = 300}, 1), "enough",
               301, 301);
        expect(model_measure(&model, &choice, 1, &(struct goal){.min_seconds = 2}, 1), "enough",
               501, 501);
    }
}

UNIT_TEST(a_broken_budget_ends_the_verification) {
    struct goal goal = {.min_samples = 300, .budget_ms = 10};
    expect(measure((struct model){.base_ms = 11}, goal), "over_budget", 4, 6);
    expect(measure((struct model){.base_ms = 9}, goal), "enough", 300, 300);
}

UNIT_TEST(intervals_cover_the_true_throughput) {
    const double correlations[] = {0, 0.5, 0.8};
    for (size_t i = 0; stop_schema_at(i); i++)
        for (size_t j = 0; j < COUNT_OF(correlations); j++) {
            struct model model = {.base_ms = 10, .noise = 0.03, .correlation = correlations[j]};
            struct coverage coverage = coverage_of(model, stop_schema_at(i)->name, "all", 150);
            assert_true(coverage.share >= (j < 2 ? 0.92 : 0.85));
            assert_true(coverage.half_width < (j ? 0.08 : 0.03));
        }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(is_the_default),
        cmocka_unit_test(noise_decides_the_number_of_samples),
        cmocka_unit_test(finds_the_end_of_any_warm_up),
        cmocka_unit_test(a_spike_counts_in_the_tail_but_not_in_the_mean),
        cmocka_unit_test(two_spikes_in_three_samples_make_no_loser),
        cmocka_unit_test(frequent_slow_calls_are_no_spikes),
        cmocka_unit_test(gives_up_on_a_model_that_never_settles),
        cmocka_unit_test(a_slow_model_ends_before_the_watchdog_would_end_it),
        cmocka_unit_test(cheap_samples_are_many_but_bounded),
        cmocka_unit_test(a_turn_fills_its_time_and_no_more_if_the_host_stalls),
        cmocka_unit_test(drops_a_loser_and_measures_a_close_size),
        cmocka_unit_test(a_spike_does_not_make_a_loser),
        cmocka_unit_test(a_long_warm_up_is_sat_out_only_for_a_gain),
        cmocka_unit_test(minimums_hold_under_every_strategy),
        cmocka_unit_test(a_broken_budget_ends_the_verification),
        cmocka_unit_test(intervals_cover_the_true_throughput),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
