/* `auto` on hosts that drift, and on sizes that are cheap to try or dear to build. */
#include "tests/doubles/model/sweep.h"
#include "tests/unit/unit.h"

/* Level from batch 16 on. */
static const struct model corner = {.base_ms = 10, .knee = 16, .sharpness = 50, .noise = 0.01};

static struct sweep swept(struct model model) {
    struct sweep sweep = sweep_new(model, "auto", "auto");
    sweep_run(&sweep);
    return sweep;
}

static size_t count_visits(const struct sweep *sweep, int64_t batch) {
    size_t count = 0;
    for (size_t i = 0; i < sweep->points.count; i++)
        count += sweep->points.at[i]->batch == batch;
    return count;
}

UNIT_TEST(a_drifting_host_gets_the_same_answer_and_an_honest_interval) {
    struct model model = corner;
    model.drift = 0.08, model.drift_s = 2;
    size_t covered = 0, same = 0;
    double seconds = 0;
    for (model.seed = 0; model.seed < 1000; model.seed++) {
        struct sweep sweep = swept(model);
        const struct batch_stats *size = sweep.recommendation.recommended;
        double truth = model_throughput(&model, size->batch);
        covered += size->interval_low <= truth && truth <= size->interval_high;
        same += size->batch == 16 || size->batch == 32;
        seconds += sweep_seconds(&sweep, false);
        sweep_free(&sweep);
    }
    assert_in_range(covered, 920, 1000);
    assert_in_range(same, 940, 1000);
    assert_true(seconds / 1000 < 30);
}

UNIT_TEST(the_three_spreads_are_told_apart) {
    double sample = 0, moment[2] = {0}, process[2] = {0};
    for (uint64_t seed = 0; seed < 200; seed++) {
        struct model model = corner;
        model.seed = seed;
        model.process_spread = seed % 2 ? 0.06 : 0;
        model.drift = seed % 2 ? 0 : 0.06, model.drift_s = 0.2;
        struct sweep sweep = swept(model);
        sample += seed % 2 ? sweep.recommendation.noise.sample / 100 : 0;
        moment[seed % 2] += sweep.recommendation.noise.moment / 100;
        process[seed % 2] += sweep.recommendation.noise.process / 100;
        sweep_free(&sweep);
    }
    assert_near(sample, 0.01, 0.001);
    assert_true(moment[0] > 0.03 && process[0] < moment[0] / 2);
    assert_near(process[1], 0.06, 0.02);
    assert_near(moment[1], 0, 0.003);
}

UNIT_TEST(a_quiet_host_pays_only_for_spot_checks) {
    double seconds = 0, in_rounds = 0;
    for (struct model model = corner; model.seed < 100; model.seed++) {
        struct sweep sweep = swept(model);
        seconds += sweep_seconds(&sweep, false);
        for (size_t i = 0; i < sweep.points.count; i++)
            in_rounds += sweep.points.at[i]->stage ? sweep.points.at[i]->elapsed_s : 0;
        sweep_free(&sweep);
    }
    assert_true(in_rounds > 0 && in_rounds < seconds / 5);
}

UNIT_TEST(a_kernel_far_up_a_cheap_plateau_is_found) {
    struct model model = {.base_ms = 0.02, .knee = 2, .sharpness = 4, .noise = 0.03};
    model.step_factor = 1 / 1.2;
    for (int doubling = 5; doubling <= 13; doubling++) {
        model.step_from = exp2(doubling), model.seed = doubling;
        struct sweep sweep = swept(model);
        assert_true(sweep.recommendation.recommended->batch >= model.step_from);
        sweep_free(&sweep);
    }
}

UNIT_TEST(a_lone_dip_or_spike_is_shown_only_if_it_repeats) {
    for (int trial = 0; trial < 4; trial++) {
        struct model model = corner;
        model.noise = 0, model.dip_at = 64, model.dip_factor = trial % 2 ? 1.5 : 0.7;
        struct sweep sweep = sweep_new(model, "auto", "auto");
        while (sweep_plan(&sweep)) {
            if (trial < 2 && count_visits(&sweep, 64))
                sweep.model.dip_at = 0;
            sweep_take(&sweep, &sweep.plan.tasks.at[0], "only", 1, &sweep.points);
        }
        assert_true(count_visits(&sweep, 64) > 1);
        assert_near(recommend_size_at(&sweep.recommendation, 64)->throughput,
                    model_throughput(&sweep.model, 64), 1e-6);
        assert_int_equal(sweep.recommendation.recommended->batch, trial == 2 ? 64 : 16);
        sweep_free(&sweep);
    }
}

UNIT_TEST(two_builds_of_a_dear_size_that_differ_count_as_drift) {
    struct model model = corner;
    model.noise = 0, model.compile_ms = 30000, model.dip_at = 64, model.dip_factor = 0.7;
    struct sweep sweep = sweep_new(model, "auto", "auto");
    while (sweep_plan(&sweep)) {
        if (count_visits(&sweep, 64))
            sweep.model.dip_at = 0;
        sweep_take(&sweep, &sweep.plan.tasks.at[0], "only", 1, &sweep.points);
    }
    assert_true(count_visits(&sweep, 64) > 1);
    assert_true(noise_drift(&sweep.recommendation.noise) > 0.1);
    sweep_free(&sweep);
}

UNIT_TEST(dear_sizes_are_skipped_without_missing_a_peak) {
    size_t built = 0, by_reference = 0;
    for (int knee = 1; knee <= 256; knee *= 2)
        for (int shape = 0; shape < 4; shape++) {
            struct model model = corner;
            model.knee = knee, model.noise = 0, model.compile_ms = 30000;
            model.step_from = 2 * knee, model.step_factor = (double[]){1, 1.4, 0.7, 1}[shape];
            model.capacity = shape == 3 ? knee : 0;
            struct sweep sweep = swept(model),
                         reference = sweep_new(model, "num_steps", "saturation");
            sweep_run(&reference);
            assert_true(sweep_loss(&sweep, sweep.recommendation.recommended) <= 0.02);
            built += sweep.recommendation.sizes.count;
            by_reference += reference.recommendation.sizes.count;
            sweep_free(&sweep);
            sweep_free(&reference);
        }
    assert_true(built < 0.8 * by_reference);
}

UNIT_TEST(sizes_are_not_skipped_for_one_slow_build) {
    struct model model = corner;
    model.compile_ms = 30000;
    struct sweep sweep = sweep_new(model, "auto", "auto");
    for (; sweep_plan(&sweep); sweep.model.compile_ms = 0)
        sweep_take(&sweep, &sweep.plan.tasks.at[0], "only", 1, &sweep.points);
    assert_true(count_visits(&sweep, 2) && count_visits(&sweep, 4));
    assert_true(count_visits(&sweep, 8) > 1);
    sweep_free(&sweep);
}

UNIT_TEST(only_a_size_that_keeps_its_budget_is_verified) {
    size_t verified[2] = {0};
    for (uint64_t seed = 0; seed < 200; seed++) {
        struct model model = {.base_ms = 10, .spike_min = 3, .spike_max = 3, .seed = seed};
        model.spike_rate = seed % 2 ? 0.02 : 0.002;
        struct sweep sweep = sweep_new(model, "auto", "auto");
        sweep.settings.max_batch = 1;
        sweep.settings.budget.latency_ms = 20;
        sweep_run(&sweep);
        verified[seed % 2] += sweep.recommendation.budget_verified;
        sweep_free(&sweep);
    }
    assert_in_range(verified[0], 98, 100);
    assert_in_range(verified[1], 0, 2);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_drifting_host_gets_the_same_answer_and_an_honest_interval),
        cmocka_unit_test(the_three_spreads_are_told_apart),
        cmocka_unit_test(a_quiet_host_pays_only_for_spot_checks),
        cmocka_unit_test(a_kernel_far_up_a_cheap_plateau_is_found),
        cmocka_unit_test(a_lone_dip_or_spike_is_shown_only_if_it_repeats),
        cmocka_unit_test(two_builds_of_a_dear_size_that_differ_count_as_drift),
        cmocka_unit_test(dear_sizes_are_skipped_without_missing_a_peak),
        cmocka_unit_test(sizes_are_not_skipped_for_one_slow_build),
        cmocka_unit_test(only_a_size_that_keeps_its_budget_is_verified),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
