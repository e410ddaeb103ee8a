#include "coordinator/status/status.h"
#include "tests/bench/health/simulated_fleet.h"
#include "tests/unit/unit.h"

static void assert_times(const struct results *results, double now, double elapsed_s,
                         double seconds_left) {
    struct sweep_status status;
    status_assess(results, now, &status);
    assert_near(status.times.elapsed_s, elapsed_s, 0);
    assert_near(status.times.seconds_left, seconds_left, 0);
    status_free(&status);
}

UNIT_TEST(the_time_left_runs_down_only_while_the_run_lives) {
    struct results results = {0};
    struct run *run = fleet_put(&results, &run_type, text_copy("run"));
    struct progress *progress = fleet_put(&results, &progress_type, text_copy("run"));
    struct point *point = fleet_add_canary(&results, fleet_add_device(&results, "run", 0), 0, 1);
    run->started = 1000;
    point->started = 1005;
    point->elapsed_s = 3;
    progress->updated = 1010;
    progress->seconds_left = 60;
    assert_times(&results, 1030, 30, 40);
    assert_times(&results, 2000, 1000, 0);
    run->outcome = RUN_KILLED;
    assert_times(&results, 2000, 8, 60);
    run->outcome = RUN_DONE;
    run->ended = 1050;
    assert_times(&results, 2000, 50, 0);
    results_free(&results);
}

UNIT_TEST(out_of_memory_is_a_failure_only_where_nothing_fitted) {
    struct results results = {0};
    const struct device *device = fleet_add_device(&results, "run", 0);
    for (int i = 0; i < 3; i++) {
        fleet_add_canary(&results, device, i, NAN)->status = i < 2 ? POINT_OOM : POINT_CRASHED;
        results.curves.at[i]->kind = CURVE_SWEEP;
        results.curves.at[i]->status = i == 1 ? CURVE_FAILED : CURVE_COMPLETE;
    }
    results.points.at[2]->role = ROLE_SURPLUS;
    struct sweep_status status;
    status_assess(&results, 0, &status);
    assert_int_equal(status.points_done, 2);
    assert_int_equal(status.failures.count, 1);
    assert_ptr_equal(status.failures.at[0].point, results.points.at[1]);
    status_free(&status);
    results_free(&results);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_time_left_runs_down_only_while_the_run_lives),
        cmocka_unit_test(out_of_memory_is_a_failure_only_where_nothing_fitted),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
