#include "coordinator/sweep/cores.h"
#include "tests/unit/quoted.h"

enum {
    MAX_WORKERS = 4
};

/* Each worker is {cores, near}. Expects "CPUS:THREADS " for each, then whether they share. */
static void assert_divided(const char *workers, const char *expected) {
    cJSON *list = quoted_json(workers), *worker;
    struct core_request requests[MAX_WORKERS] = {0};
    struct strings cores[MAX_WORKERS] = {0};
    size_t count = 0;
    cJSON_ArrayForEach (worker, list) {
        struct device *device = record_new(&device_type);
        device->rank = (int64_t)count;
        json_read_strings(json_get(worker, "cores"), &cores[count]);
        requests[count] =
            (struct core_request){&cores[count], json_text(worker, "near", ""), device};
        count++;
    }
    bool disjoint = cores_divide(requests, count);
    struct text found = {0};
    for (size_t i = 0; i < count; i++) {
        text_addf(&found, "%s:%d ", requests[i].device->cpus, (int)requests[i].device->threads);
        record_free(&device_type, requests[i].device);
        strings_free(&cores[i]);
    }
    text_add(&found, disjoint ? "apart" : "shared");
    assert_made(found.data, expected);
    cJSON_Delete(list);
}

#define TWO "{'cores':['0','1']}"
#define FOUR "{'cores':['0','1','2','3']}"
#define FOUR_NEAR(cpus) "{'cores':['0','1','2','3'],'near':'" cpus "'}"
#define HYPERTHREADED "{'cores':['0,4','1,5','2,6','3,7']}"

UNIT_TEST(unbound_workers_get_equal_parts) {
    assert_divided("[" FOUR "]", "0-3:4 apart");
    assert_divided("[" FOUR "," FOUR "]", "0-1:2 2-3:2 apart");
    assert_divided("[" FOUR "," FOUR "," FOUR "]", "0:1 1:1 2:1 apart");
}

UNIT_TEST(bound_workers_keep_their_own) {
    assert_divided("[{'cores':['2','3','8']}," TWO "]", "2-3,8:3 0-1:2 apart");
}

UNIT_TEST(a_cores_hyperthreads_stay_together_and_count_once) {
    assert_divided("[" HYPERTHREADED "," HYPERTHREADED "]", "0-1,4-5:2 2-3,6-7:2 apart");
}

UNIT_TEST(a_worker_keeps_near_its_gpu_if_it_can) {
    assert_divided("[" FOUR_NEAR("2,3") "," FOUR_NEAR("0,1") "]", "2-3:2 0-1:2 apart");
    assert_divided("[" FOUR_NEAR("8,9") "]", "0-3:4 apart");
}

UNIT_TEST(where_cores_overlap_the_narrowest_choice_comes_first) {
    assert_divided("[" FOUR ",{'cores':['0']}]", "1-3:3 0:1 apart");
    assert_divided("[" TWO ",{'cores':['1','2']}]", "0:1 1:1 apart");
}

UNIT_TEST(too_few_cores_are_shared_evenly) {
    assert_divided("[" TWO "," TWO "," TWO "," TWO "]", "0:1 1:1 0:1 1:1 shared");
}

UNIT_TEST(a_worker_that_knows_no_cores_is_not_pinned) {
    assert_divided("[{}]", ":1 apart");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(unbound_workers_get_equal_parts),
        cmocka_unit_test(bound_workers_keep_their_own),
        cmocka_unit_test(a_cores_hyperthreads_stay_together_and_count_once),
        cmocka_unit_test(a_worker_keeps_near_its_gpu_if_it_can),
        cmocka_unit_test(where_cores_overlap_the_narrowest_choice_comes_first),
        cmocka_unit_test(too_few_cores_are_shared_evenly),
        cmocka_unit_test(a_worker_that_knows_no_cores_is_not_pinned),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
