/* Models that fail at the smallest sizes, under every search. */
#include "tests/doubles/model/sweep.h"
#include "tests/unit/unit.h"

/* Sweeps on one worker a model whose sizes below `needs` end with that status and those flags. */
static void run_failing(struct sweep *sweep, int64_t needs, int64_t status, int64_t flags) {
    sweep->settings.may_refuse_small = true;
    while (sweep_plan(sweep)) {
        sweep_take(sweep, &sweep->plan.tasks.at[0], "device", 1, &sweep->points);
        struct point *point = sweep->points.at[sweep->points.count - 1];
        if (point->batch < needs) {
            point->status = status;
            point->flags |= flags;
        }
    }
}

static struct sweep start(size_t search) {
    struct model model = {.base_ms = 1, .knee = 1000, .sharpness = 1.5, .capacity = 64};
    return sweep_new(model, "num_steps", search_schema_at(search)->name);
}

static size_t counted_failures(const struct sweep *sweep) {
    size_t count = 0;
    for (size_t i = 0; i < sweep->points.count; i++) {
        const struct point *point = sweep->points.at[i];
        count += point->role != ROLE_SURPLUS && !point_ran(point) && point->status != POINT_OOM;
    }
    return count;
}

UNIT_TEST(a_curve_starts_at_the_first_size_that_runs) {
    for (size_t search = 0; search_schema_at(search); search++) {
        for (size_t failures = 1; failures <= 4; failures++) {
            struct sweep sweep = start(search);
            run_failing(&sweep, 1 << failures, failures % 2 ? POINT_FAILED : POINT_CRASHED, 0);
            assert_int_equal(sweep.recommendation.sizes.at[0].batch, 1 << failures);
            assert_int_equal(sweep.recommendation.max_batch, 64);
            assert_string_equal(sweep.plan.stop_reason, "oom");
            assert_int_equal(counted_failures(&sweep), failures);
            sweep_free(&sweep);
        }
    }
}

UNIT_TEST(the_order_of_arrival_changes_nothing) {
    for (size_t search = 0; search_schema_at(search); search++) {
        for (uint64_t trial = 1; trial <= 50; trial++) {
            struct sweep sweep = start(search);
            sweep.settings.may_refuse_small = true;
            for (uint64_t seed = trial; sweep_plan(&sweep);) {
                size_t task = (size_t)draw_between(&seed, 0, sweep.plan.tasks.count);
                sweep_take(&sweep, &sweep.plan.tasks.at[task], "device", 1, &sweep.points);
                struct point *point = sweep.points.at[sweep.points.count - 1];
                point->status = point->batch < 4 ? POINT_FAILED : point->status;
            }
            assert_int_equal(sweep.recommendation.sizes.at[0].batch, 4);
            assert_int_equal(sweep.recommendation.max_batch, 64);
            assert_int_equal(counted_failures(&sweep), 2);
            sweep_free(&sweep);
        }
    }
}

UNIT_TEST(listed_sizes_between_the_doublings_are_not_lost) {
    struct sweep sweep =
        sweep_new((struct model){.base_ms = 1, .capacity = 64}, "num_steps", "all");
    sweep.settings.batch_sizes = (int64_t[]){1, 2, 3, 4, 5, 6, 7, 8};
    sweep.settings.batch_size_count = 8;
    run_failing(&sweep, 6, POINT_FAILED, 0);
    assert_int_equal(sweep.recommendation.sizes.count, 3);
    assert_int_equal(counted_failures(&sweep), 5);
    sweep_free(&sweep);
}

UNIT_TEST(a_model_that_never_runs_gets_a_few_tries_and_one_failure) {
    static const struct {
        int64_t status, flags;
        size_t tries;
    } cases[] = {{POINT_FAILED, 0, 5},
                 {POINT_CRASHED, 0, 5},
                 {POINT_TIMEOUT, 0, 1},
                 {POINT_OOM, 0, 1},
                 {POINT_FAILED, FLAG_AT_LOAD, 1},
                 {POINT_FAILED, FLAG_UNSUPPORTED, 1},
                 {POINT_CRASHED, FLAG_FATAL, 1}};
    for (size_t search = 0; search_schema_at(search); search++) {
        for (size_t i = 0; i < COUNT_OF(cases); i++) {
            struct sweep sweep = start(search);
            run_failing(&sweep, INT64_MAX, cases[i].status, cases[i].flags);
            assert_int_equal(sweep.points.count, cases[i].tries);
            assert_int_equal(counted_failures(&sweep), cases[i].status != POINT_OOM);
            assert_string_equal(sweep.plan.stop_reason, point_status_names[cases[i].status]);
            sweep_free(&sweep);
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_curve_starts_at_the_first_size_that_runs),
        cmocka_unit_test(the_order_of_arrival_changes_nothing),
        cmocka_unit_test(listed_sizes_between_the_doublings_are_not_lost),
        cmocka_unit_test(a_model_that_never_runs_gets_a_few_tries_and_one_failure),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
