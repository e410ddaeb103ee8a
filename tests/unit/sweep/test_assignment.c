#include "coordinator/sweep/assignment.h"
#include "tests/unit/quoted.h"

#define GPU(id, near)                                                                              \
    "{'id':'" id "','name':'X','memory_bytes':17179869184,'local_cpus':'" near "'}"
#define GPU_A GPU("A", "0-1")
#define GPU_B GPU("B", "2-3")
#define ONLY_A "'gpus':[" GPU_A "]"
#define ONLY_B "'gpus':[" GPU_B "]"
#define BOTH "'gpus':[" GPU_A "," GPU_B "]"
#define NO_DRIVER "'host':'n2','given_gpus':'SLURM_JOB_GPUS','reason':'no driver'"
#define ONNX(available, version)                                                                   \
    "'libraries':'ort " version "','runtimes':[{'backend':'onnx','available':" available           \
    ",'versions':'" version "'}]"

#define HOSTS(...)                                                                                 \
    (const char *[]) {                                                                             \
        __VA_ARGS__, NULL                                                                          \
    }

static const char silent[] = "a rank that never answered";

/* Each host is given as the keys in which it differs from one with four cores and no GPU. */
static struct host_info *make_host(const char *keys) {
    cJSON *json = quoted_json("{'version':'" MESSAGE_VERSION "','host':'n1','cpu':'C',"
                              "'memory_bytes':1000,'core_cpus':['0','1','2','3']}");
    char *text = text_format("{%s}", keys);
    cJSON *changes = quoted_json(text), *change;
    cJSON_ArrayForEach (change, changes)
        json_set(json, change->string, cJSON_Duplicate(change, true));
    struct host_info *info = record_from_json(&host_info_type, json, &(struct error){0});
    assert_non_null(info);
    cJSON_Delete(changes);
    cJSON_Delete(json);
    free(text);
    return info;
}

static bool try_assign(const char *const *hosts, struct assignment *assignment,
                       struct error *error) {
    static const struct rank_report frozen = {"n3", DEVICE_FROZEN, "has been silent"};
    for (; *hosts; hosts++)
        vec_push(&assignment->ranks, *hosts == silent
                                         ? (struct rank_info){.loss = &frozen}
                                         : (struct rank_info){.info = make_host(*hosts)});
    return assignment_make(assignment, "run", error) && assignment_has_workers(assignment, error);
}

static struct assignment assign(const char *const *hosts) {
    struct assignment assignment = {0};
    struct error error = {0};
    if (!try_assign(hosts, &assignment, &error))
        fail_msg("%s", error.message);
    return assignment;
}

static void release(struct assignment *assignment) {
    for (size_t i = 0; i < assignment->ranks.count; i++)
        record_free(&device_type, assignment->ranks.at[i].device);
    assignment_free(assignment);
}

/* Expects each rank's "DEVICE:CPUS" or its state, and one warning or none. Frees the assignment. */
static void assert_assigned(struct assignment assignment, const char *expected,
                            const char *warning) {
    struct text found = {0};
    for (size_t i = 0; i < assignment.ranks.count; i++) {
        const struct device *device = assignment.ranks.at[i].device;
        text_add(&found, i ? " " : "");
        if (device->state == DEVICE_WORKING)
            text_addf(&found, "%s:%s", device->device, device->cpus);
        else
            text_add(&found, device_state_names[device->state]);
    }
    assert_made(found.data, expected);
    assert_int_equal(assignment.warnings.count, warning != NULL);
    if (warning)
        assert_contains(assignment.warnings.at[0], warning);
    release(&assignment);
}

static void assert_refused(const char *const *hosts, const char *message) {
    struct assignment assignment = {0};
    struct error error = {0};
    assert_false(try_assign(hosts, &assignment, &error));
    assert_contains(error.message, message);
    release(&assignment);
}

UNIT_TEST(ranks_that_see_every_gpu_take_one_each) {
    struct assignment assignment = assign(HOSTS(BOTH, BOTH));
    assert_int_equal(assignment.classes.count, 1);
    assert_string_equal(assignment.classes.at[0].name, "X (16 GiB)");
    assert_int_equal(assignment.classes.at[0].kind, DEVICE_GPU);
    assert_assigned(assignment, "A:0-1 B:2-3", NULL);
}

UNIT_TEST(a_rank_that_is_bound_to_a_gpu_gets_it) {
    assert_assigned(assign(HOSTS(ONLY_B, ONLY_A)), "B:2-3 A:0-1", NULL);
    assert_assigned(assign(HOSTS(BOTH, ONLY_A)), "B:2-3 A:0-1", NULL);
}

UNIT_TEST(a_rank_takes_the_gpu_near_its_cores) {
    assert_assigned(assign(HOSTS(BOTH ",'core_cpus':['3']", BOTH ",'core_cpus':['0']")), "B:3 A:0",
                    NULL);
    assert_assigned(assign(HOSTS(ONLY_A ",'core_cpus':['3']")), "A:3", NULL);
}

UNIT_TEST(a_spare_rank_takes_no_cores_and_joins_no_class) {
    struct assignment assignment = assign(HOSTS(ONLY_A, ONLY_A));
    assert_int_equal(assignment.classes.at[0].ranks.count, 1);
    assert_assigned(assignment, "A:0-1 spare", "rank 1 on n1 idles");
}

UNIT_TEST(cpu_workers_share_their_own_hosts_cores_and_memory) {
    struct assignment assignment = assign(HOSTS("", "'host':'n2'", "", silent));
    assert_int_equal(assignment.ranks.at[0].device->memory_bytes, 400);
    assert_int_equal(assignment.ranks.at[1].device->memory_bytes, 800);
    assert_int_equal(assignment.classes.at[0].ranks.count, 3);
    assert_assigned(assignment, "n1/cpu-0:0-1 n2/cpu-0:0-3 n1/cpu-1:2-3 frozen",
                    "n3/rank-3 (rank 3) has been silent");
}

UNIT_TEST(too_few_cores_are_warned_of) {
    assert_assigned(assign(HOSTS("'core_cpus':['0']", "'core_cpus':['0']")),
                    "n1/cpu-0:0 n1/cpu-1:0", "more workers than cores on n1");
}

UNIT_TEST(differing_drivers_are_warned_of_and_their_order_plays_no_part) {
    const char *const hosts[] = {ONLY_A ",'driver':'570'", ONLY_B ",'driver':'550'"};
    for (int first = 0; first < 2; first++) {
        struct assignment assignment = assign(HOSTS(hosts[first], hosts[!first]));
        assert_string_equal(assignment.classes.at[0].driver, "550");
        assert_assigned(assignment, first ? "B:2-3 A:0-1" : "A:0-1 B:2-3",
                        "drivers of X (16 GiB) differ");
    }
}

UNIT_TEST(a_backend_that_one_rank_has_stands_for_its_class) {
    const char *const hosts[] = {ONNX("0", "1"), ONNX("1", "3"), ONNX("1", "2")};
    for (int first = 0; first < 3; first++) {
        struct assignment assignment =
            assign(HOSTS(hosts[first], hosts[(first + 1) % 3], hosts[(first + 2) % 3]));
        assert_true(assignment_runtime(&assignment, 0, "onnx")->available);
        assert_string_equal(assignment_runtime(&assignment, 0, "onnx")->versions, "2");
        assert_null(assignment_runtime(&assignment, 0, "jax"));
        assert_assigned(assignment, "n1/cpu-0:0 n1/cpu-1:1 n1/cpu-2:2", "libraries of C differ");
    }
}

UNIT_TEST(a_named_class_splits_equal_devices_and_joins_unequal_ones) {
    struct assignment assignment =
        assign(HOSTS("'device_class':'mine'", "", "'device_class':'mine','cpu':'D'"));
    assert_int_equal(assignment.classes.count, 2);
    assert_string_equal(assignment.classes.at[0].name, "mine");
    assert_int_equal(assignment.ranks.at[1].device_class, 1);
    assert_int_equal(assignment.ranks.at[2].device_class, 0);
    release(&assignment);
}

UNIT_TEST(a_rank_without_its_gpu_fails_alone) {
    assert_assigned(assign(HOSTS(NO_DRIVER, ONLY_A)), "failed A:0-1",
                    "n2/rank-0 (rank 0) has failed: it was given GPUs");
    assert_assigned(assign(HOSTS(ONLY_A ",'granted_gpus':2", ONLY_A ",'granted_gpus':2")),
                    "A:0-1 failed", "given 2 GPUs, but the driver lists only 1");
}

UNIT_TEST(a_broken_driver_makes_a_cpu_worker_only_in_a_job_without_gpus) {
    const char *broken = "'host':'n2','driver_broken':1,'reason':'error 803'";
    assert_assigned(assign(HOSTS(ONLY_A, broken)), "A:0-1 failed", "is broken: error 803");
    assert_assigned(assign(HOSTS(broken)), "n2/cpu-0:0-3", "is a CPU worker, since its GPU driver");
}

UNIT_TEST(a_host_has_failed_once_none_of_its_devices_works) {
    struct assignment assignment = assign(HOSTS(BOTH, BOTH, NO_DRIVER, NO_DRIVER, silent));
    struct strings hosts = {0};
    assignment.ranks.at[0].device->state = DEVICE_RETIRED;
    assignment_failed_hosts(&assignment, &hosts);
    assert_int_equal(hosts.count, 2);
    assert_true(strings_has(&hosts, "n2") && strings_has(&hosts, "n3"));
    strings_free(&hosts);
    release(&assignment);
}

UNIT_TEST(a_job_that_would_mislead_is_refused) {
    assert_refused(HOSTS(NO_DRIVER, NO_DRIVER),
                   "rank 0 on n2: it was given GPUs (SLURM_JOB_GPUS is "
                   "set) but can use none: no driver");
    assert_refused(HOSTS("", "'version':'0.0.0'"), "rank 1 on n1 is batchsweep 0.0.0");
    assert_refused(HOSTS("'device_class':'c'", ONLY_A ",'device_class':'c'"), "CPUs and GPUs");
    assert_refused(HOSTS(silent), "no rank has a usable device");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ranks_that_see_every_gpu_take_one_each),
        cmocka_unit_test(a_rank_that_is_bound_to_a_gpu_gets_it),
        cmocka_unit_test(a_rank_takes_the_gpu_near_its_cores),
        cmocka_unit_test(a_spare_rank_takes_no_cores_and_joins_no_class),
        cmocka_unit_test(cpu_workers_share_their_own_hosts_cores_and_memory),
        cmocka_unit_test(too_few_cores_are_warned_of),
        cmocka_unit_test(differing_drivers_are_warned_of_and_their_order_plays_no_part),
        cmocka_unit_test(a_backend_that_one_rank_has_stands_for_its_class),
        cmocka_unit_test(a_named_class_splits_equal_devices_and_joins_unequal_ones),
        cmocka_unit_test(a_rank_without_its_gpu_fails_alone),
        cmocka_unit_test(a_broken_driver_makes_a_cpu_worker_only_in_a_job_without_gpus),
        cmocka_unit_test(a_host_has_failed_once_none_of_its_devices_works),
        cmocka_unit_test(a_job_that_would_mislead_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
