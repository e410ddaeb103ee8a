/* The searches whose points are those of a one-worker run: all, saturation and till_oom. */
#include "tests/doubles/model/sweep.h"
#include "tests/unit/vectors.h"

static void add_point(struct sweep *sweep, int64_t batch, double throughput, int64_t status) {
    struct point *point = record_new(&point_type);
    point->batch = batch;
    point->throughput = throughput;
    point->status = status;
    vec_push(&sweep->points, point);
}

static int64_t batch_of(const struct sweep *sweep, size_t task) {
    assert_true(task < sweep->plan.tasks.count);
    return sweep->plan.steps.at[sweep->plan.tasks.at[task].first_step].batch;
}

static void expect_tasks(struct sweep *sweep, const int64_t *batches, size_t count, size_t needed) {
    assert_true(sweep_plan(sweep));
    assert_int_equal(sweep->plan.tasks.count, count);
    for (size_t i = 0; i < count; i++) {
        assert_int_equal(batch_of(sweep, i), batches[i]);
        assert_int_equal(sweep->plan.tasks.at[i].needed, i < needed);
    }
}

/* With seed 0 only needed tasks are taken; with any other, a random one of those listed. */
static void check_case(const cJSON *vector, uint64_t seed) {
    struct sweep sweep = sweep_new((struct model){0}, "num_steps", "saturation");
    vectors_apply(json_get(vector, "params"), &sweep.settings.choice);
    const cJSON *curve = json_get(vector, "curve"), *expect = json_get(vector, "expect");
    sweep.settings.max_batch = INT64_C(1) << (cJSON_GetArraySize(curve) - 1);
    while (sweep_plan(&sweep)) {
        size_t task = seed ? (size_t)draw_between(&seed, 0, sweep.plan.tasks.count) : 0;
        int64_t batch = batch_of(&sweep, task);
        const cJSON *pair = cJSON_GetArrayItem(curve, (int)log2(batch))->child;
        assert_int_equal(pair->valueint, batch);
        add_point(&sweep, batch, pair->next->valuedouble, POINT_OK);
    }
    assert_int_equal(sweep.recommendation.max_batch,
                     json_integer(expect, "last_batch_profiled", -1));
    assert_int_equal(sweep.recommendation.best->batch, json_integer(expect, "best_batch", -1));
    sweep_free(&sweep);
}

UNIT_TEST(saturation_agrees_with_the_reference_in_any_order) {
    cJSON *vectors = vectors_read(TESTS_DIR "/vectors/saturation.json");
    const cJSON *vector;
    cJSON_ArrayForEach (vector, vectors)
        for (uint64_t seed = 0; seed < 20; seed++)
            check_case(vector, seed);
    cJSON_Delete(vectors);
}

UNIT_TEST(saturation_speculates_no_further_than_is_useful) {
    struct sweep sweep = sweep_new((struct model){0}, "num_steps", "saturation");
    expect_tasks(&sweep, (int64_t[]){1, 2, 4, 8, 16}, 5, 1);
    add_point(&sweep, 1, 100, POINT_OK);
    add_point(&sweep, 2, 100, POINT_OK);
    expect_tasks(&sweep, (int64_t[]){4, 8}, 2, 1);
    sweep.points.at[1]->throughput = 200;
    add_point(&sweep, 16, NAN, POINT_OOM);
    expect_tasks(&sweep, (int64_t[]){4, 8}, 2, 1);
    sweep.points.at[0]->throughput = 0.1;
    sweep.points.at[1]->throughput = 0.2;
    expect_tasks(&sweep, (int64_t[]){4, 8}, 2, 1); /* slow curves gain most from speculation */
    sweep_free(&sweep);
}

UNIT_TEST(all_lists_every_size_below_a_failure) {
    struct sweep sweep = sweep_new((struct model){0}, "num_steps", "all");
    sweep.settings.max_batch = 100;
    expect_tasks(&sweep, (int64_t[]){1, 2, 4, 8, 16, 32, 64, 100}, 8, 8);
    const bool fine[] = {false, true, false, true, false, true, true, false};
    for (size_t i = 0; i < COUNT_OF(fine); i++)
        assert_int_equal(sweep.plan.tasks.at[i].fine, fine[i]);
    add_point(&sweep, 64, 5, POINT_OK);
    add_point(&sweep, 16, NAN, POINT_OOM);
    add_point(&sweep, 4, NAN, POINT_CRASHED);
    expect_tasks(&sweep, (int64_t[]){1, 2}, 2, 2);
    add_point(&sweep, 1, 1, POINT_OK);
    add_point(&sweep, 2, 2, POINT_WRONG);
    assert_false(sweep_plan(&sweep));
    assert_string_equal(sweep.plan.stop_reason, "crashed");
    assert_memory_equal(sweep.plan.counted.at, ((bool[]){false, false, true, true, true}), 5);
    sweep_free(&sweep);
}

UNIT_TEST(till_oom_finds_the_exact_capacity) {
    for (int64_t capacity = 1; capacity <= 310; capacity++) {
        struct sweep sweep =
            sweep_new((struct model){.base_ms = 1, .capacity = capacity}, "num_steps", "till_oom");
        sweep.settings.max_batch = 300;
        sweep_run(&sweep);
        assert_int_equal(sweep.recommendation.max_batch, capacity < 300 ? capacity : 300);
        assert_string_equal(sweep.plan.stop_reason, capacity < 300 ? "oom" : "exhausted");
        assert_true(sweep.points.count <= 2 * log2(capacity) + 2);
        sweep_free(&sweep);
    }
}

UNIT_TEST(till_oom_bisects_among_the_listed_sizes) {
    int64_t sizes[4096];
    for (size_t i = 0; i < COUNT_OF(sizes); i++)
        sizes[i] = 3 * (i + 1);
    struct sweep sweep =
        sweep_new((struct model){.base_ms = 1, .capacity = 1000}, "num_steps", "till_oom");
    sweep.settings.batch_sizes = sizes;
    sweep.settings.batch_size_count = COUNT_OF(sizes);
    sweep_run(&sweep);
    assert_int_equal(sweep.recommendation.max_batch, 999);
    assert_in_range(sweep.points.count, 10, 20);
    sweep_free(&sweep);
}

UNIT_TEST(till_oom_speculates_on_the_bisection) {
    struct sweep sweep = sweep_new((struct model){0}, "num_steps", "till_oom");
    sweep.settings.min_batch = 64;
    add_point(&sweep, 64, 1000, POINT_OK);
    add_point(&sweep, 128, NAN, POINT_OOM);
    expect_tasks(&sweep, (int64_t[]){96, 80, 112, 72, 88, 104, 120}, 7, 1);
    sweep_free(&sweep);
}

/* Sizes above `limit` fail in the given way, and those above 1,500 run out of memory first. */
static struct sweep run_till_limit(int64_t limit, int64_t status, int64_t flags) {
    struct sweep sweep = sweep_new((struct model){0}, "num_steps", "till_oom");
    while (sweep_plan(&sweep)) {
        int64_t batch = search_plan_key(&sweep.plan, &sweep.plan.tasks.at[0]).batch;
        int64_t outcome = batch > 1500 ? POINT_OOM : batch > limit ? status : POINT_OK;
        add_point(&sweep, batch, outcome == POINT_OK ? 1 : NAN, outcome);
        sweep.points.at[sweep.points.count - 1]->flags = outcome == status ? flags : 0;
    }
    return sweep;
}

static int64_t largest_that_ran(const struct sweep *sweep) {
    int64_t largest = 0;
    for (size_t i = 0; i < sweep->points.count; i++)
        if (point_ran(sweep->points.at[i]) && sweep->points.at[i]->batch > largest)
            largest = sweep->points.at[i]->batch;
    return largest;
}

UNIT_TEST(till_oom_finds_a_limit_that_is_not_memory) {
    const int64_t ways[][2] = {
        {POINT_FAILED, 0}, {POINT_CRASHED, 0}, {POINT_FAILED, FLAG_UNSUPPORTED}};
    for (int64_t limit = 1; limit < 1500; limit += 7) {
        const int64_t *way = ways[limit % COUNT_OF(ways)];
        struct sweep sweep = run_till_limit(limit, way[0], way[1]);
        assert_int_equal(largest_that_ran(&sweep), limit);
        assert_string_equal(sweep.plan.stop_reason, point_status_names[way[0]]);
        sweep_free(&sweep);
    }
}

UNIT_TEST(till_oom_spends_little_on_costly_failures) {
    const int64_t ways[][3] = {/* the last is how many sizes may follow the first failure */
                               {POINT_TIMEOUT, 0, 3},
                               {POINT_CRASHED, FLAG_FATAL, 0},
                               {POINT_FAILED, FLAG_AT_LOAD, 0}};
    for (int64_t limit = 1; limit < 1500; limit += 7) {
        const int64_t *way = ways[limit % COUNT_OF(ways)];
        struct sweep sweep = run_till_limit(limit, way[0], way[1]);
        size_t first = 0;
        while (sweep.points.at[first]->status != way[0])
            first++;
        assert_in_range(sweep.points.count - first - 1, 0, way[2]);
        assert_true(largest_that_ran(&sweep) >= limit * (way[2] ? 8.0 / 9 : 0.5));
        assert_string_equal(sweep.plan.stop_reason, point_status_names[way[0]]);
        sweep_free(&sweep);
    }
}

UNIT_TEST(a_gang_may_leave_no_size_to_try) {
    for (size_t i = 0; search_schema_at(i); i++) {
        struct sweep sweep = sweep_new((struct model){0}, "auto", search_schema_at(i)->name);
        sweep.settings.batch_sizes = (int64_t[]){1, 2};
        sweep.settings.batch_size_count = 2;
        sweep.settings.min_batch = 4;
        assert_false(sweep_plan(&sweep));
        assert_string_equal(sweep.plan.stop_reason, "no_sizes");
        sweep_free(&sweep);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(saturation_agrees_with_the_reference_in_any_order),
        cmocka_unit_test(saturation_speculates_no_further_than_is_useful),
        cmocka_unit_test(all_lists_every_size_below_a_failure),
        cmocka_unit_test(till_oom_finds_the_exact_capacity),
        cmocka_unit_test(till_oom_bisects_among_the_listed_sizes),
        cmocka_unit_test(till_oom_speculates_on_the_bisection),
        cmocka_unit_test(till_oom_finds_a_limit_that_is_not_memory),
        cmocka_unit_test(till_oom_spends_little_on_costly_failures),
        cmocka_unit_test(a_gang_may_leave_no_size_to_try),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
