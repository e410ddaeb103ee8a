#include "tests/doubles/model/sweep.h"
#include "tests/unit/unit.h"

/* Level from batch 16 on. */
static const struct model corner = {.base_ms = 10, .knee = 16, .sharpness = 50};
/* A fixed 10 ms, and 0.1 ms an item. */
static const struct model line = {.base_ms = 10.1, .knee = 100, .sharpness = 1};

static struct sweep swept(struct model model) {
    struct sweep sweep = sweep_new(model, "auto", "auto");
    sweep_run(&sweep);
    return sweep;
}

static size_t count_flagged(const struct sweep *sweep, int64_t batch, int64_t flag) {
    size_t count = 0;
    for (size_t i = 0; i < sweep->points.count; i++)
        count += sweep->points.at[i]->batch == batch && (sweep->points.at[i]->flags & flag);
    return count;
}

static void expect_near_best(struct model model, int64_t true_best, double loss) {
    struct sweep sweep = swept(model);
    assert_string_equal(sweep.plan.stop_reason, "plateau");
    assert_true(model_throughput(&model, sweep.recommendation.best->batch) >=
                (1 - loss) * model_throughput(&model, true_best));
    sweep_free(&sweep);
}

UNIT_TEST(is_the_default) {
    assert_string_equal(search_schema_at(0)->name, "auto");
}

UNIT_TEST(ends_three_doublings_past_a_corner_for_a_fraction_of_the_time) {
    struct model model = corner;
    model.base_ms = 20;
    struct sweep sweep = swept(model), reference = sweep_new(model, "num_steps", "saturation");
    sweep_run(&reference);
    assert_int_equal(sweep.recommendation.max_batch, 128);
    assert_int_equal(sweep.recommendation.recommended->batch, 16);
    assert_true(sweep_seconds(&sweep, false) < sweep_seconds(&reference, false) / 6);
    sweep_free(&sweep);
    sweep_free(&reference);
}

UNIT_TEST(follows_a_slow_bend_until_little_is_left) {
    expect_near_best(line, 1 << 20, 0.006);
}

UNIT_TEST(outlasts_a_dip_anywhere) {
    struct model model = line;
    model.dip_factor = 3;
    for (int doubling = 1; doubling < 16; doubling++) {
        model.dip_at = exp2(doubling);
        expect_near_best(model, 1 << 20, 0.01);
    }
}

UNIT_TEST(finds_a_faster_kernel_however_the_model_starts) {
    const double decays[] = {0, 3};
    for (size_t i = 0; i < COUNT_OF(decays); i++)
        for (int doubling = 5; doubling <= 7; doubling++) {
            struct model model = corner;
            model.step_from = exp2(doubling);
            model.step_factor = 0.94;
            model.cold_excess = 2;
            model.cold_decay = decays[i];
            expect_near_best(model, 1024, 0.001);
        }
}

UNIT_TEST(scans_out_of_a_cliff_only_if_that_leads_higher) {
    struct model model = line;
    model.step_from = 256;
    model.step_factor = 1.5;
    expect_near_best(model, 1 << 20, 0.01);
    model.step_factor = 2;
    struct sweep sweep = swept(model);
    assert_int_equal(sweep.recommendation.best->batch, 128);
    assert_int_equal(sweep.recommendation.max_batch, 1024);
    sweep_free(&sweep);
}

/* As OpenBLAS does on a small mlp: past batch 2 it packs the weights, which only large sizes repay.
 */
UNIT_TEST(cheap_sizes_are_tried_even_where_drift_hides_the_way_out_of_a_cliff) {
    struct model model = {.base_ms = 0.03, .knee = 4, .sharpness = 1, .noise = 0.1};
    model.step_from = 4, model.step_factor = 2;
    model.drift = 0.2, model.drift_s = 0.05;
    for (model.seed = 0; model.seed < 100; model.seed++) {
        struct sweep sweep = swept(model);
        assert_true(sweep.recommendation.max_batch >= 128);
        sweep_free(&sweep);
    }
}

UNIT_TEST(close_sizes_take_turns_in_one_task) {
    struct sweep sweep = sweep_new(corner, "auto", "auto");
    for (size_t task = 0; sweep_plan(&sweep); task++)
        sweep_take(&sweep, &sweep.plan.tasks.at[0], task % 2 ? "odd" : "even", 1, &sweep.points);
    struct point **last = sweep.points.at + sweep.points.count - 9;
    for (size_t i = 0; i < 9; i++) {
        assert_int_equal(last[i]->role, ROLE_CONFIRM);
        assert_int_equal(last[i]->stage, last[0]->stage);
        assert_int_equal(last[i]->batch, last[i % 5]->batch);
        assert_true(last[i]->batch >= 16 && (!i || last[i]->batch != last[i - 1]->batch));
    }
    sweep_free(&sweep);
}

UNIT_TEST(a_faster_device_does_not_pick_the_winner) {
    struct model model = corner;
    model.dip_at = 32;
    model.dip_factor = 0.97;
    for (uint64_t seed = 0; seed < 200; seed++) {
        struct sweep sweep = sweep_new(model, "auto", "auto");
        for (uint64_t draws = seed; sweep_plan(&sweep);) {
            bool slow = draw_between(&draws, 0, 1) < 0.5;
            sweep_take(&sweep, &sweep.plan.tasks.at[0], slow ? "slow" : "fast", slow ? 1.08 : 1,
                       &sweep.points);
        }
        assert_int_equal(sweep.recommendation.best->batch, 32);
        sweep_free(&sweep);
    }
}

static void expect_budget_met(struct model model, const char *measure, double budget_ms) {
    struct sweep sweep = sweep_new(model, measure, "auto");
    sweep.settings.budget.latency_ms = budget_ms;
    sweep_run(&sweep);
    double largest = (budget_ms / (1 + 2.326 * model.noise) - 10) / 0.1;
    assert_true(sweep.recommendation.budget_verified);
    assert_true(sweep.recommendation.recommended->p99_ms <= budget_ms);
    assert_near(sweep.recommendation.recommended->batch, largest,
                (0.05 + 6 * model.noise) * largest);
    sweep_free(&sweep);
}

UNIT_TEST(drift_between_devices_does_not_multiply_the_samples_without_end) {
    struct model model = {.base_ms = 40, .noise = 0.02, .drift = 0.15, .drift_s = 10};
    for (model.seed = 0; model.seed < 100; model.seed++) {
        struct sweep sweep = sweep_new(model, "auto", "auto");
        sweep.settings.max_batch = 8;
        for (size_t task = 0; sweep_plan(&sweep); task++)
            sweep_take(&sweep, &sweep.plan.tasks.at[0], task % 2 ? "odd" : "even", 1,
                       &sweep.points);
        assert_true(sweep_seconds(&sweep, false) < 300);
        sweep_free(&sweep);
    }
}

UNIT_TEST(refines_to_the_budget_and_verifies_it) {
    for (int budget_ms = 14; budget_ms < 34; budget_ms++) {
        expect_budget_met(line, "auto", budget_ms + 0.03);
        expect_budget_met(line, "num_steps", budget_ms + 0.03);
        struct model noisy = line;
        noisy.noise = 0.02;
        noisy.seed = budget_ms;
        expect_budget_met(noisy, "auto", budget_ms + 5);
    }
}

UNIT_TEST(moves_down_when_the_tail_breaks_the_budget) {
    struct model model = line;
    model.spike_rate = 0.06;
    model.spike_min = model.spike_max = 2;
    for (model.seed = 0; model.seed < 30; model.seed++) {
        struct sweep sweep = sweep_new(model, "auto", "auto");
        sweep.settings.budget.latency_ms = 40.01;
        sweep_run(&sweep);
        assert_true(sweep.recommendation.budget_verified);
        assert_in_range(sweep.recommendation.recommended->batch, 92, 100);
        sweep_free(&sweep);
    }
}

UNIT_TEST(recommends_nothing_when_no_size_meets_the_budget) {
    struct sweep sweep = sweep_new(line, "auto", "auto");
    sweep.settings.budget.latency_ms = 5;
    sweep_run(&sweep);
    assert_null(sweep.recommendation.recommended);
    assert_non_null(sweep.recommendation.best);
    sweep_free(&sweep);
}

UNIT_TEST(sustains_the_recommendation_on_a_gpu) {
    for (size_t i = 0; i < 2; i++) {
        struct sweep sweep = sweep_new(corner, i ? "auto" : "num_steps", "auto");
        sweep.settings.on_gpu = true;
        sweep_run(&sweep);
        assert_int_equal(
            count_flagged(&sweep, sweep.recommendation.recommended->batch, FLAG_SUSTAINED), 1);
        assert_near(sweep_seconds(&sweep, true), 2.05, 0.05);
        sweep_free(&sweep);
    }
}

UNIT_TEST(a_size_that_overflows_a_fresh_probe_is_not_recommended) {
    struct model model = line;
    model.capacity = 100;
    struct sweep sweep = sweep_new(model, "auto", "auto");
    while (sweep_plan(&sweep)) {
        if (sweep.plan.tasks.at[0].fresh)
            sweep.model.capacity = 63;
        sweep_take(&sweep, &sweep.plan.tasks.at[0], "only", 1, &sweep.points);
    }
    assert_string_equal(sweep.plan.stop_reason, "oom");
    assert_int_equal(sweep.recommendation.recommended->batch, 32);
    assert_int_equal(count_flagged(&sweep, 32, FLAG_FRESH), 1);
    sweep_free(&sweep);
}

UNIT_TEST(reported_memory_is_measured_in_a_fresh_probe) {
    struct sweep sweep = swept(corner);
    for (size_t i = 0; i < sweep.points.count; i++)
        sweep.points.at[i]->memory_bytes = 90;
    assert_int_equal(count_flagged(&sweep, 16, FLAG_FRESH), 0);
    sweep_run(&sweep);
    assert_int_equal(count_flagged(&sweep, 16, FLAG_FRESH), 1);
    sweep.points.at[sweep.points.count - 1]->memory_bytes = 30;
    assert_false(sweep_plan(&sweep));
    assert_int_equal(sweep.recommendation.recommended->memory_bytes, 30);
    sweep_free(&sweep);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(is_the_default),
        cmocka_unit_test(ends_three_doublings_past_a_corner_for_a_fraction_of_the_time),
        cmocka_unit_test(follows_a_slow_bend_until_little_is_left),
        cmocka_unit_test(outlasts_a_dip_anywhere),
        cmocka_unit_test(finds_a_faster_kernel_however_the_model_starts),
        cmocka_unit_test(scans_out_of_a_cliff_only_if_that_leads_higher),
        cmocka_unit_test(cheap_sizes_are_tried_even_where_drift_hides_the_way_out_of_a_cliff),
        cmocka_unit_test(close_sizes_take_turns_in_one_task),
        cmocka_unit_test(a_faster_device_does_not_pick_the_winner),
        cmocka_unit_test(drift_between_devices_does_not_multiply_the_samples_without_end),
        cmocka_unit_test(refines_to_the_budget_and_verifies_it),
        cmocka_unit_test(moves_down_when_the_tail_breaks_the_budget),
        cmocka_unit_test(recommends_nothing_when_no_size_meets_the_budget),
        cmocka_unit_test(sustains_the_recommendation_on_a_gpu),
        cmocka_unit_test(a_size_that_overflows_a_fresh_probe_is_not_recommended),
        cmocka_unit_test(reported_memory_is_measured_in_a_fresh_probe),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
