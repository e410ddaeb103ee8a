/* The reasons that each search gives for its decisions. */
#include "tests/doubles/model/sweep.h"
#include "tests/unit/trace.h"

/* Level from batch 16 on. */
static const struct model corner = {.base_ms = 10, .knee = 16, .sharpness = 50};
/* A fixed 10 ms, and 0.1 ms an item. */
static const struct model line = {.base_ms = 10.1, .knee = 100, .sharpness = 1};

/* Runs and frees the sweep, and returns the new reasons of each plan. The tasks take turns among
 * the devices. Planning again without a new point must give no new reason. */
static struct strings trace_of(struct sweep sweep, size_t devices) {
    struct strings trace = {0};
    const struct search_plan *plan = &sweep.plan;
    sweep.plan.explain = true;
    for (size_t task = 0;; task++) {
        bool goes_on = sweep_plan(&sweep);
        for (size_t i = plan->first_new_reason; i < plan->reasons.count; i++)
            strings_add(&trace, plan->reasons.at[i]);
        sweep_plan(&sweep);
        assert_int_equal(plan->first_new_reason, plan->reasons.count);
        if (!goes_on)
            break;
        sweep_take(&sweep, &plan->tasks.at[0], task % devices ? "odd" : "even", 1, &sweep.points);
    }
    sweep_free(&sweep);
    return trace;
}

UNIT_TEST(no_reasons_are_made_unless_they_are_wanted) {
    for (size_t i = 0; search_schema_at(i); i++) {
        struct sweep sweep = sweep_new(corner, "auto", search_schema_at(i)->name);
        sweep_run(&sweep);
        assert_null(sweep.plan.reasons.at);
        sweep_free(&sweep);
    }
}

UNIT_TEST(all_decides_again_only_after_a_failure) {
    struct sweep sweep = sweep_new(corner, "num_steps", "all");
    sweep.settings.max_batch = 64;
    sweep.model.capacity = 20;
    struct strings trace = trace_of(sweep, 1);
    assert_traced(&trace, "all 7 sizes * are needed", "all 5 sizes * are needed",
                  "batch 32 did not run (oom), so no larger size is needed",
                  "the search ends (oom)");
    assert_int_equal(trace.count, 4);
    strings_free(&trace);
}

UNIT_TEST(saturation_gives_the_throughputs_and_the_streak) {
    struct strings trace = trace_of(sweep_new(corner, "num_steps", "saturation"), 1);
    assert_traced(
        &trace, "batch 2 is next in the scan",
        "batch 2 gains enough: 200 items/s after 100 (0 saturated in a row; 2 are tolerated)",
        "batch 32 is saturated: 1600 items/s after 1578 (1 saturated in a row; 2 are tolerated)",
        "batch 128 is saturated: * (3 saturated in a row; 2 are tolerated)",
        "the search ends (saturated)");
    assert_int_equal(trace_count(&trace, "* is next in the scan"), 8);
    assert_int_equal(trace.count, 8 + 7 + 1);
    strings_free(&trace);
}

UNIT_TEST(till_oom_gives_the_bounds_of_its_bisection) {
    struct sweep sweep = sweep_new(corner, "num_steps", "till_oom");
    sweep.model.capacity = 10;
    struct strings trace = trace_of(sweep, 1);
    assert_traced(
        &trace, "batch 8 fits in memory", "batch 16 is next in the scan",
        "batch 16 did not run (oom)*", "batch 12 is next: the largest that fits is from 8 to 15",
        "batch 10 is next: the largest that fits is from 8 to 11",
        "batch 11 is next: the largest that fits is from 10 to 11", "the search ends (oom)");
    assert_int_equal(trace_count(&trace, "batch 12 is next*"), 1);
    strings_free(&trace);
}

UNIT_TEST(a_search_says_when_it_runs_out_of_sizes) {
    for (int64_t min_batch = 1; min_batch <= 4; min_batch += 3) {
        struct sweep sweep = sweep_new(corner, "auto", "auto");
        sweep.settings.min_batch = min_batch;
        sweep.settings.max_batch = 2;
        sweep.settings.batch_sizes = (int64_t[]){1, 2};
        sweep.settings.batch_size_count = 2;
        struct strings trace = trace_of(sweep, 1);
        assert_traced(&trace, min_batch == 1
                                  ? "the search ends (exhausted): no size is left to try"
                                  : "the search ends (no_sizes): no size is left to try");
        strings_free(&trace);
    }
}

UNIT_TEST(auto_explains_its_scan_and_its_rounds) {
    struct strings trace = trace_of(sweep_new(corner, "auto", "auto"), 1);
    assert_traced(&trace, "batch 16 is a rise: +97.2% on batch 8, where +2.0% is needed",
                  "the scan goes on: it is too close to the last rise",
                  "batch 32 is no rise: +1.4% on batch 16, where +2.0% is needed",
                  "batch 128 is next in the scan", "the scan goes on: a call takes under 100 ms",
                  "the scan ends: the curve has levelled",
                  "round 3 visits batch 1 again, to look for drift",
                  "the noise is 0.0% between samples, 0.0% between moments and 0.0% between *",
                  "the search ends (plateau)");
    assert_int_equal(trace_count(&trace, "batch 16 is a rise*"), 1);
    assert_int_equal(trace_count(&trace, "the scan ends*"), 1);
    strings_free(&trace);
}

UNIT_TEST(auto_says_why_it_scans_on_and_measures_again) {
    struct model noisy = line;
    noisy.noise = 0.03;
    struct strings trace = trace_of(sweep_new(noisy, "auto", "auto"), 2);
    assert_traced(&trace, "the scan goes on: the trend predicts a gain",
                  "round * measures batch * again: *% from the fastest, error *%");
    strings_free(&trace);
    struct model dear = corner;
    dear.compile_ms = 30000, dear.step_from = 32, dear.step_factor = 1.5;
    trace = trace_of(sweep_new(dear, "auto", "auto"), 1);
    assert_traced(&trace, "batch * was skipped, but it could be the fastest");
    strings_free(&trace);
}

UNIT_TEST(auto_explains_the_budget_and_the_sustained_run) {
    struct sweep sweep = sweep_new(line, "auto", "auto");
    sweep.settings.budget.latency_ms = 20.05;
    sweep.settings.on_gpu = true;
    struct strings trace = trace_of(sweep, 1);
    assert_traced(&trace, "batch 100 is next: p99 passes the budget between 64 and 128",
                  "batch 100 runs again to verify its p99 (20 ms, from * samples)",
                  "batch 100 is recommended, and runs again, for long enough to show throttling");
    strings_free(&trace);
    sweep = sweep_new(line, "auto", "auto");
    sweep.model.capacity = 100;
    trace = trace_of(sweep, 1);
    assert_traced(&trace,
                  "batch 64 is recommended, and runs again, in a fresh probe to show its memory");
    strings_free(&trace);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_reasons_are_made_unless_they_are_wanted),
        cmocka_unit_test(all_decides_again_only_after_a_failure),
        cmocka_unit_test(saturation_gives_the_throughputs_and_the_streak),
        cmocka_unit_test(till_oom_gives_the_bounds_of_its_bisection),
        cmocka_unit_test(a_search_says_when_it_runs_out_of_sizes),
        cmocka_unit_test(auto_explains_its_scan_and_its_rounds),
        cmocka_unit_test(auto_says_why_it_scans_on_and_measures_again),
        cmocka_unit_test(auto_explains_the_budget_and_the_sustained_run),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
