#include "common/records/recommend.h"
#include "tests/unit/unit.h"

/* A point with only its summary, good to 1%. */
static struct point *add(struct points *points, int64_t batch, double mean_ms, int64_t kept) {
    struct point *point = record_new(&point_type);
    point->batch = batch;
    point->mean_ms = point->p50_ms = point->p99_ms = mean_ms;
    point->samples_kept = point->samples_taken = kept;
    point->throughput = 1000 * batch / mean_ms;
    point->interval_low = point->throughput / 1.01;
    point->interval_high = point->throughput * 1.01;
    vec_push(points, point);
    return point;
}

static void add_sampled(struct points *points, int64_t batch, double mean_ms, int64_t kept) {
    struct point *point = add(points, batch, mean_ms, kept);
    point->kept_first = 1;
    vec_push(&point->samples, 1000);
    for (int64_t i = 0; i < kept; i++)
        vec_push(&point->samples, mean_ms);
}

static void clean(struct points *points, struct recommendation *recommendation) {
    for (size_t i = 0; i < points->count; i++)
        record_free(&point_type, points->at[i]);
    free(points->at);
    recommendation_free(recommendation);
}

UNIT_TEST(recommends_the_smallest_within_two_percent) {
    struct points points = {0};
    struct recommendation recommendation;
    add(&points, 16, 16, 20);
    add(&points, 8, 8, 20);
    add(&points, 4, 4.06, 20);
    add(&points, 2, 2.06, 20);
    recommend(&points, BUDGET_NONE, &recommendation);
    assert_int_equal(recommendation.best->batch, 8);
    assert_int_equal(recommendation.recommended->batch, 4);
    assert_int_equal(recommendation.max_batch, 16);
    assert_false(recommendation.budget_verified);
    recommendation_free(&recommendation);
    recommend(&points, budget_of_latency(3), &recommendation);
    assert_int_equal(recommendation.best->batch, 8);
    assert_int_equal(recommendation.recommended->batch, 2);
    recommendation_free(&recommendation);
    recommend(&points, budget_of_latency(1), &recommendation);
    assert_null(recommendation.recommended);
    clean(&points, &recommendation);
}

UNIT_TEST(surplus_wrong_and_overflowing_sizes_are_not_chosen) {
    struct points points = {0};
    struct recommendation recommendation;
    add(&points, 1, 1, 20)->status = POINT_UNSTABLE;
    add(&points, 2, 1, 20);
    add(&points, 2, 1, 20)->status = POINT_WRONG;
    add(&points, 4, 1, 20);
    add(&points, 4, NAN, 0)->status = POINT_OOM;
    add(&points, 8, 1, 20)->role = ROLE_SURPLUS;
    recommend(&points, BUDGET_NONE, &recommendation);
    assert_int_equal(recommendation.sizes.count, 1);
    assert_int_equal(recommendation.best->batch, 1);
    assert_int_equal(recommendation.max_batch, 4);
    clean(&points, &recommendation);
}

UNIT_TEST(pools_the_samples_after_each_warm_up) {
    struct points points = {0};
    struct recommendation recommendation;
    add_sampled(&points, 4, 2, 298);
    recommend(&points, budget_of_latency(3), &recommendation);
    assert_false(recommendation.budget_verified);
    recommendation_free(&recommendation);
    add_sampled(&points, 4, 2, 2);
    recommend(&points, budget_of_latency(3), &recommendation);
    assert_near(recommendation.best->throughput, 2000, 0);
    assert_near(recommendation.best->p99_ms, 2, 0);
    assert_int_equal(recommendation.best->tail_samples, 300);
    assert_true(recommendation.budget_verified);
    recommendation_free(&recommendation);
    add_sampled(&points, 4, 5, 1);
    recommend(&points, budget_of_latency(3), &recommendation);
    assert_near(recommendation.recommended->p99_ms, 2, 0);
    assert_false(recommendation.budget_verified);
    clean(&points, &recommendation);
}

/* The sample counts are those of MLPerf's rule at 95%. */
UNIT_TEST(a_p99_is_verified_by_the_binomial_test) {
    const double needed[][2] = {{0, 300}, {1, 473}, {2, 628}, {3, 773}, {10, 1693}};
    for (size_t i = 0; i < COUNT_OF(needed); i++) {
        assert_true(recommend_verifies(needed[i][0], needed[i][1]));
        assert_false(recommend_verifies(needed[i][0], needed[i][1] - 1));
    }
    assert_true(recommend_verifies(3000, 400000));
    assert_false(recommend_verifies(3990, 400000));
}

UNIT_TEST(without_samples_the_worst_p99_counts) {
    struct points points = {0};
    struct recommendation recommendation;
    add(&points, 4, 2, 298);
    add(&points, 4, 5, 2);
    recommend(&points, BUDGET_NONE, &recommendation);
    assert_near(recommendation.best->p99_ms, 5, 0);
    assert_near(recommendation.best->p50_ms, 2, 0);
    clean(&points, &recommendation);
}

UNIT_TEST(points_that_agree_narrow_the_interval_and_others_widen_it) {
    struct points points = {0};
    struct recommendation recommendation;
    add(&points, 1, 1, 20);
    add(&points, 1, 1, 20);
    recommend(&points, BUDGET_NONE, &recommendation);
    assert_near(recommendation.best->interval_high, 1007, 0.2);
    recommendation_free(&recommendation);
    add(&points, 2, 1.9, 20);
    add(&points, 2, 2.1, 20);
    add(&points, 4, 4.1, 20);
    add(&points, 8, 11, 20);
    recommend(&points, BUDGET_NONE, &recommendation);
    const struct batch_stats *sizes = recommendation.sizes.at;
    assert_true(sizes[1].interval_low < 2000 / 2.1 && sizes[1].interval_high > 2000 / 1.9);
    assert_true(sizes[2].interval_high > 1.1 * sizes[2].throughput);
    assert_true(batch_stats_tied(&sizes[1], &sizes[2]));
    assert_false(batch_stats_tied(&sizes[1], &sizes[3]));
    clean(&points, &recommendation);
}

UNIT_TEST(speeds_far_apart_never_tie_however_wide_their_intervals) {
    struct batch_stats slow = {.throughput = 20, .estimate.sample_margin = 0.05};
    struct batch_stats fast = {.throughput = 8e4, .estimate.sample_margin = 11};
    assert_false(batch_stats_tied(&slow, &fast));
    slow.throughput = fast.throughput / 3;
    assert_false(batch_stats_tied(&fast, &slow));
    slow.throughput = fast.throughput / 1.5;
    assert_true(batch_stats_tied(&fast, &slow));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(recommends_the_smallest_within_two_percent),
        cmocka_unit_test(surplus_wrong_and_overflowing_sizes_are_not_chosen),
        cmocka_unit_test(pools_the_samples_after_each_warm_up),
        cmocka_unit_test(a_p99_is_verified_by_the_binomial_test),
        cmocka_unit_test(without_samples_the_worst_p99_counts),
        cmocka_unit_test(speeds_far_apart_never_tie_however_wide_their_intervals),
        cmocka_unit_test(points_that_agree_narrow_the_interval_and_others_widen_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
