#include "tests/unit/unit.h"

#include <unistd.h>

#include "worker/telemetry/gpu_processes.h"
#include "worker/telemetry/telemetry.h"

enum {
    UNSEEN = 1 << 23 /* beyond Linux's largest process id */
};

static void assert_gpu_processes(const struct nvml_process *processes, size_t count, int others,
                                 int own_bytes) {
    struct gpu_processes gpu_processes = gpu_processes_classify(processes, count, getppid());
    assert_int_equal(gpu_processes.others, others);
    assert_int_equal(gpu_processes.own_bytes, own_bytes);
}

UNIT_TEST(descendants_of_the_reaper_are_ours) {
    struct nvml_process processes[] = {{.pid = getpid(), .memory_bytes = 5},
                                       {.pid = getppid(), .memory_bytes = NVML_NOT_AVAILABLE},
                                       {.pid = UNSEEN, .memory_bytes = 100}};
    assert_gpu_processes(processes, 0, 0, 0);
    assert_gpu_processes(processes, 2, 0, 5);
    assert_gpu_processes(processes, 3, 1, 5);
}

UNIT_TEST(in_another_pid_namespace_one_process_is_the_probe) {
    struct nvml_process processes[] = {{.pid = UNSEEN, .memory_bytes = 7},
                                       {.pid = UNSEEN + 1, .memory_bytes = 100}};
    assert_gpu_processes(processes, 1, 0, 7);
    assert_gpu_processes(processes, 2, 1, 0);
}

UNIT_TEST(a_gang_adds_its_power_and_keeps_the_worst_of_the_rest) {
    struct point *gang = record_new(&point_type), *member = record_new(&point_type);
    gang->power_w = 300, gang->sm_clock_mhz = 1900, gang->memory_bytes = 9;
    member->power_w = 200, member->sm_clock_mhz = 1100, member->temperature_c = 88;
    member->other_processes = 2;
    member->flags = FLAG_DISTURBED | FLAG_FRESH;
    record_set_text(&gang->throttle, "sw_power_cap");
    telemetry_merge(gang, member);
    assert_near(gang->power_w, 500, 0);
    assert_near(gang->sm_clock_mhz, 1100, 0);
    assert_near(gang->temperature_c, 88, 0);
    assert_int_equal(gang->memory_bytes, 9);
    assert_int_equal(gang->other_processes, 2);
    assert_int_equal(gang->flags, FLAG_DISTURBED);

    member->power_w = NAN;
    record_set_text(&member->throttle, "sw_power_cap,hw_thermal");
    telemetry_merge(gang, member);
    assert_true(isnan(gang->power_w));
    assert_string_equal(gang->throttle, "sw_power_cap,hw_thermal");
    assert_int_equal(gang->flags, FLAG_DISTURBED | FLAG_THROTTLED);
    record_free(&point_type, gang);
    record_free(&point_type, member);
}

UNIT_TEST(a_point_without_readings_takes_the_first_members) {
    struct point *gang = record_new(&point_type), *member = record_new(&point_type);
    member->power_w = 200;
    telemetry_merge(gang, member);
    assert_near(gang->power_w, 200, 0);
    record_free(&point_type, gang);
    record_free(&point_type, member);
}

UNIT_TEST(without_a_gpu_the_point_stays_as_it_is) {
    struct telemetry *telemetry = telemetry_open("host/cpu-0");
    struct point *point = record_new(&point_type);
    assert_null(telemetry);
    telemetry_begin(telemetry, getpid());
    telemetry_poll(telemetry);
    telemetry_end(telemetry, point);
    telemetry_close(telemetry);
    assert_true(isnan(point->power_w));
    assert_int_equal(point->flags, 0);
    record_free(&point_type, point);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(descendants_of_the_reaper_are_ours),
        cmocka_unit_test(in_another_pid_namespace_one_process_is_the_probe),
        cmocka_unit_test(a_gang_adds_its_power_and_keeps_the_worst_of_the_rest),
        cmocka_unit_test(a_point_without_readings_takes_the_first_members),
        cmocka_unit_test(without_a_gpu_the_point_stays_as_it_is),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
