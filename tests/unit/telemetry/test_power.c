#include "tests/unit/unit.h"

#include "worker/telemetry/power.h"

/* A GPU that draws 300 W, whose counter moves every 0.1 s and is read every 0.05 s. */
static double counter_mean(double seconds) {
    struct power power = {0};
    for (int reading = 0; reading * 0.05 < seconds; reading++)
        power_add_energy(&power, reading * 0.05, 1e6 + 30 * floor(reading * 0.5 + 0.9));
    return power_mean_w(&power);
}

/* A gauge that shows the last second's mean, on a GPU that went from 50 W to 300 W at time 0. */
static double gauge_mean(double seconds) {
    struct power power = {0};
    for (int reading = 0; reading * 0.05 < seconds; reading++)
        power_add_watts(&power, reading * 0.05, 50 + 250 * fmin(reading * 0.05, 1));
    return power_mean_w(&power);
}

UNIT_TEST(the_counter_is_timed_between_its_updates) {
    assert_near(counter_mean(1.3), 300, 1e-6);
    assert_near(counter_mean(2.02), 300, 1e-6);
}

UNIT_TEST(the_gauge_is_ignored_while_its_mean_includes_idle_time) {
    assert_near(gauge_mean(2), 300, 1e-6);
}

UNIT_TEST(a_short_run_has_no_power) {
    assert_true(isnan(counter_mean(0)));
    assert_true(isnan(counter_mean(0.9)));
    assert_true(isnan(gauge_mean(1.4)));
}

UNIT_TEST(a_counter_that_was_reset_gives_no_power) {
    struct power power = {0};
    power_add_energy(&power, 0, 500);
    power_add_energy(&power, 0.1, 600);
    power_add_energy(&power, 2, 10);
    assert_true(isnan(power_mean_w(&power)));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_counter_is_timed_between_its_updates),
        cmocka_unit_test(the_gauge_is_ignored_while_its_mean_includes_idle_time),
        cmocka_unit_test(a_short_run_has_no_power),
        cmocka_unit_test(a_counter_that_was_reset_gives_no_power),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
