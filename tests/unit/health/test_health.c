#include "tests/bench/health/simulated_fleet.h"
#include "tests/unit/unit.h"

/* A device for each latency; NAN gives one that measured nothing. */
static struct results fleet_of(const double *latencies, size_t count) {
    struct results results = {0};
    for (size_t i = 0; i < count; i++) {
        const struct device *device = fleet_add_device(&results, "run", (int)i);
        if (!isnan(latencies[i]))
            fleet_add_canary(&results, device, 0, latencies[i]);
    }
    return results;
}

#define FLEET(...)                                                                                 \
    fleet_of((double[]){__VA_ARGS__}, sizeof((double[]){__VA_ARGS__}) / sizeof(double))

/* Checks each verdict's first letter, and a part of the first device's cause. */
static void assert_verdicts(const struct results *results, const char *run_id, const char *letters,
                            const char *cause) {
    struct health health;
    health_assess(results, run_id, &health);
    struct text found = {0};
    for (size_t i = 0; i < health.devices.count; i++)
        text_add_bytes(&found, health_verdict_names[health.devices.at[i].verdict], 1);
    assert_string_equal(found.data, letters);
    assert_contains(health.devices.at[0].cause, cause);
    free(found.data);
    health_free(&health);
}

static void assert_fleet(struct results results, const char *letters, const char *cause) {
    assert_verdicts(&results, NULL, letters, cause);
    results_free(&results);
}

UNIT_TEST(simulated_fleets_meet_the_promise) {
    static const int cases[][2] = {{8, 2000}, {64, 500}, {512, 200}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct fleet_plan healthy = {cases[i][0], 1, 0, 0.01}, sick = {cases[i][0], 1, 1, 0.01};
        assert_true(fleet_simulate(healthy, cases[i][1]).false_alarm < 0.01);
        assert_true(fleet_simulate(sick, cases[i][1]).named >= 0.99);
    }
}

UNIT_TEST(slow_devices_do_not_hide_each_other_and_a_wide_spread_is_no_alarm) {
    assert_true(fleet_simulate((struct fleet_plan){64, 1, 8, 0.01}, 200).named > 0.9);
    assert_true(fleet_simulate((struct fleet_plan){64, 1, 0, 0.03}, 200).false_alarm < 0.05);
    assert_fleet(FLEET(1.1, 1.1, 1, 1), "ssoo", "test0");
    assert_fleet(FLEET(1.04, 1, 1, 1, 0.5), "ooooo", "");
}

UNIT_TEST(slowdown_is_over_the_healthy_peers) {
    struct results results = FLEET(3, 1.98, 2, 2.02);
    struct health health;
    health_assess(&results, NULL, &health);
    assert_near(health.devices.at[0].slowdown, 1.5, 0.001);
    assert_near(health.devices.at[2].slowdown, 1, 0.001);
    health_free(&health);
    results_free(&results);
}

UNIT_TEST(without_two_peers_a_device_is_untested) {
    assert_fleet(FLEET(2, 1), "uu", "fewer than 2");
    assert_fleet(FLEET(2, 1, 1, NAN), "soou", "");
    struct results results = FLEET(NAN, 1, 1, 1);
    record_set_text(&results.devices.at[0]->device_class, "older card");
    fleet_add_canary(&results, results.devices.at[0], 0, 5);
    assert_fleet(results, "uooo", "");
}

UNIT_TEST(cpu_workers_are_peers_only_with_as_many_threads) {
    struct results results = FLEET(2, 1, 1, 1);
    for (size_t i = 0; i < results.devices.count; i++) {
        results.devices.at[i]->kind = DEVICE_CPU;
        results.points.at[i]->threads = i ? 2 : 1;
    }
    assert_fleet(results, "uooo", "");
}

UNIT_TEST(the_better_of_two_tests_counts_but_no_superseded_point) {
    struct results results = FLEET(1.3, 1.3, 1, 1, 1);
    fleet_add_canary(&results, results.devices.at[0], 0, 1);
    fleet_add_canary(&results, results.devices.at[1], 0, 1)->flags = FLAG_SUPERSEDED;
    assert_fleet(results, "osooo", "");
}

UNIT_TEST(a_wide_interval_is_no_proof) {
    struct results results = FLEET(1.1, 1, 1, 1);
    results.points.at[0]->interval_low = 700;
    results.points.at[0]->interval_high = 1100;
    assert_fleet(results, "oooo", "within the noise");
}

UNIT_TEST(failures_are_failed_and_a_spare_worker_is_no_device) {
    struct results results = FLEET(1, 1, 1, 1, 1, 1);
    results.points.at[0]->status = POINT_CRASHED;
    record_set_text(&results.points.at[0]->message, "Xid 79");
    results.devices.at[1]->state = DEVICE_RETIRED;
    results.devices.at[2]->state = DEVICE_FROZEN;
    results.points.at[3]->status = POINT_FAILED;
    results.points.at[3]->flags = FLAG_UNSUPPORTED;
    struct device *spare = fleet_add_device(&results, "run", 9);
    record_set_text(&spare->device, "GPU-5");
    spare->state = DEVICE_SPARE;
    assert_fleet(results, "fffuoo", "Xid 79");
}

UNIT_TEST(shared_points_of_sweeps_count_together) {
    struct results results = FLEET(1.2, 1.5, 1, 1, 1);
    for (int test = 1; test < 4; test++) {
        for (size_t i = 0; i < results.devices.count; i++) {
            struct point *point =
                fleet_add_canary(&results, results.devices.at[i], test, i ? 1 : 1.2);
            point->status = test == 3 ? POINT_OOM : POINT_OK;
        }
    }
    for (size_t i = 0; i < results.curves.count; i++)
        results.curves.at[i]->kind = CURVE_SWEEP;
    assert_fleet(results, "soooo", "");
}

UNIT_TEST(a_device_is_judged_by_its_latest_run) {
    struct results results = FLEET(1, 1, 1);
    ((struct run *)fleet_put(&results, &run_type, text_copy("later")))->started = 100;
    fleet_add_canary(&results, fleet_add_device(&results, "later", 0), 0, 1.3);
    assert_verdicts(&results, "run", "ooo", "");
    assert_verdicts(&results, "later", "u", "");
    assert_fleet(results, "soo", "");
}

UNIT_TEST(the_cause_comes_from_what_sets_the_device_apart) {
    struct results results = FLEET(1.2, 1, 1);
    struct point *slow = results.points.at[0];
    assert_verdicts(&results, NULL, "soo", "no telemetry");
    for (size_t i = 0; i < results.points.count; i++) {
        record_set_text(&results.points.at[i]->throttle, "sw_power_cap");
        results.points.at[i]->sm_clock_mhz = 1980;
        results.points.at[i]->temperature_c = 60;
    }
    assert_verdicts(&results, NULL, "soo", "its sensors look normal");
    record_set_text(&results.devices.at[0]->driver, "535");
    assert_verdicts(&results, NULL, "soo", "driver 535");
    slow->other_processes = 1;
    assert_verdicts(&results, NULL, "soo", "another process");
    record_set_text(&slow->throttle, "hw_thermal");
    slow->sm_clock_mhz = 1400;
    slow->temperature_c = 88;
    assert_fleet(results, "soo",
                 "throttled (hw_thermal); temperature 88 C against 60; core clock 1400 MHz");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(simulated_fleets_meet_the_promise),
        cmocka_unit_test(slow_devices_do_not_hide_each_other_and_a_wide_spread_is_no_alarm),
        cmocka_unit_test(slowdown_is_over_the_healthy_peers),
        cmocka_unit_test(without_two_peers_a_device_is_untested),
        cmocka_unit_test(cpu_workers_are_peers_only_with_as_many_threads),
        cmocka_unit_test(the_better_of_two_tests_counts_but_no_superseded_point),
        cmocka_unit_test(a_wide_interval_is_no_proof),
        cmocka_unit_test(failures_are_failed_and_a_spare_worker_is_no_device),
        cmocka_unit_test(shared_points_of_sweeps_count_together),
        cmocka_unit_test(a_device_is_judged_by_its_latest_run),
        cmocka_unit_test(the_cause_comes_from_what_sets_the_device_apart),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
