/* `auto` on generations, whose samples are slow and whose budgets are for TTFT and TPOT. */
#include "tests/doubles/model/sweep.h"
#include "tests/unit/unit.h"

/* TTFT is 10 ms an item, and TPOT 20 ms plus 0.1 ms an item. */
static const struct model slow = {
    .base_ms = 2020, .knee = 100, .sharpness = 1, .new_tokens = 101, .prefill_ms = 10};

static struct sweep swept(struct model model, struct budget budget) {
    struct sweep sweep = sweep_new(model, "auto", "auto");
    sweep.settings.budget = budget;
    sweep_run(&sweep);
    return sweep;
}

static size_t samples_of(const struct sweep *sweep) {
    size_t samples = 0;
    for (size_t i = 0; i < sweep->points.count; i++)
        samples += sweep->points.at[i]->samples.count;
    return samples;
}

UNIT_TEST(ttft_and_tpot_add_up_to_the_latency) {
    struct sweep sweep = swept(slow, BUDGET_NONE);
    const struct batch_stats *size = recommend_size_at(&sweep.recommendation, 32);
    assert_float_equal(size->ttft_ms, 320, 1e-3);
    assert_float_equal(size->tpot_ms, 23.2, 1e-4);
    assert_float_equal(size->ttft_p99_ms, 320, 1e-3);
    assert_float_equal(size->tpot_p99_ms, 23.2, 1e-4);
    assert_float_equal(size->point->tpot_ms, 23.2, 1e-4);
    sweep_free(&sweep);
}

UNIT_TEST(the_tightest_limit_bounds_the_batch_and_ends_the_scan) {
    const struct {
        struct budget budget;
        int64_t largest;
    } cases[] = {{{NAN, 505, NAN}, 50},   {{NAN, NAN, 29.05}, 90},  {{2610, NAN, NAN}, 30},
                 {{NAN, 505, 29.05}, 50}, {{NAN, 5000, 29.05}, 90}, {{2610, 505, 29.05}, 30}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct sweep sweep = swept(slow, cases[i].budget);
        const struct batch_stats *chosen = sweep.recommendation.recommended;
        assert_in_range(chosen->batch, cases[i].largest * 95 / 100, cases[i].largest);
        assert_string_equal(sweep.plan.stop_reason, "over_budget");
        assert_in_range(sweep.recommendation.max_batch, 1, 256);
        assert_in_range(chosen->tail_samples, 5, 12);
        assert_false(sweep.recommendation.budget_verified);
        sweep_free(&sweep);
    }
}

UNIT_TEST(a_rising_curve_is_followed_to_where_the_cache_is_full) {
    for (struct model small = slow; ++small.capacity < 128;) {
        struct sweep sweep = swept(small, BUDGET_NONE);
        assert_in_range(sweep.recommendation.recommended->batch, small.capacity * 8 / 9,
                        small.capacity);
        size_t misses = 0;
        for (size_t i = 0; i < sweep.points.count; i++)
            misses += sweep.points.at[i]->status == POINT_OOM;
        assert_in_range(misses, 1, 4);
        sweep_free(&sweep);
    }
}

UNIT_TEST(a_budget_holds_just_below_a_full_cache) {
    struct model small = slow;
    small.capacity = 60;
    struct sweep sweep = swept(small, (struct budget){NAN, 405, NAN});
    assert_in_range(sweep.recommendation.recommended->batch, 38, 40);
    sweep_free(&sweep);
}

UNIT_TEST(a_level_curve_is_not_followed_to_where_the_cache_is_full) {
    struct model level = slow;
    level.knee = 8;
    level.sharpness = 50;
    level.capacity = 30;
    struct sweep sweep = swept(level, BUDGET_NONE);
    assert_int_equal(sweep.recommendation.max_batch, 16);
    sweep_free(&sweep);
}

UNIT_TEST(a_quick_generation_is_verified) {
    struct model quick = slow;
    quick.base_ms /= 100;
    quick.prefill_ms /= 100;
    struct sweep sweep = swept(quick, (struct budget){NAN, 5.05, NAN});
    assert_in_range(sweep.recommendation.recommended->batch, 47, 50);
    assert_true(sweep.recommendation.budget_verified);
    sweep_free(&sweep);
}

UNIT_TEST(a_tail_breaks_a_token_budget_that_the_mean_keeps) {
    struct model spiky = {.base_ms = 20.2,
                          .knee = 100,
                          .sharpness = 1,
                          .new_tokens = 101,
                          .prefill_ms = 0.1,
                          .spike_rate = 0.05,
                          .spike_min = 2,
                          .spike_max = 2};
    struct sweep sweep = swept(spiky, (struct budget){NAN, 10.05, NAN});
    assert_in_range(sweep.recommendation.recommended->batch, 32, 50);
    sweep_free(&sweep);
}

UNIT_TEST(nothing_is_recommended_if_one_item_is_too_slow) {
    struct sweep sweep = swept(slow, (struct budget){NAN, NAN, 10});
    assert_null(sweep.recommendation.recommended);
    assert_int_equal(sweep.recommendation.max_batch, 1);
    sweep_free(&sweep);
}

UNIT_TEST(a_noisy_host_gets_few_samples_too) {
    for (uint64_t seed = 0; seed < 50; seed++) {
        struct model noisy = slow;
        noisy.noise = noisy.drift = 0.05;
        noisy.drift_s = 10;
        noisy.seed = seed;
        struct sweep sweep = swept(noisy, seed % 2 ? BUDGET_NONE : (struct budget){NAN, NAN, 40});
        assert_in_range(samples_of(&sweep), 1, 7 * sweep.recommendation.sizes.count);
        sweep_free(&sweep);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ttft_and_tpot_add_up_to_the_latency),
        cmocka_unit_test(the_tightest_limit_bounds_the_batch_and_ends_the_scan),
        cmocka_unit_test(a_rising_curve_is_followed_to_where_the_cache_is_full),
        cmocka_unit_test(a_budget_holds_just_below_a_full_cache),
        cmocka_unit_test(a_level_curve_is_not_followed_to_where_the_cache_is_full),
        cmocka_unit_test(a_quick_generation_is_verified),
        cmocka_unit_test(a_tail_breaks_a_token_budget_that_the_mean_keeps),
        cmocka_unit_test(nothing_is_recommended_if_one_item_is_too_slow),
        cmocka_unit_test(a_noisy_host_gets_few_samples_too),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
