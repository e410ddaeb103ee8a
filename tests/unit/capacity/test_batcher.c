#include "common/records/stats.h"
#include "tests/bench/capacity/queues.h"
#include "tests/unit/unit.h"

static struct traffic poisson;

static struct tuning plan_for(const struct service *service, double slo_ms) {
    struct tuning_goal goal = {.slo_ms = slo_ms, .queue_delay_ms = NAN, .traffic = &poisson};
    return tuning_search(service, 1, 1, &goal);
}

UNIT_TEST(a_cap_of_one_follows_the_queueing_formulas) {
    static const double bounds[] = {6, 10, 20};
    for (size_t i = 0; i < COUNT_OF(bounds); i++) {
        assert_near(rate_over_formula(&poisson, CONSTANT, bounds[i] - 4.5), 1, 0.02);
        assert_near(rate_over_formula(&poisson, EXPONENTIAL, bounds[i]), 1, 0.02);
    }
}

/* Back to back, it runs 308, 381 and 432 items a second within these bounds. */
UNIT_TEST(a_model_of_20_plus_2b_sustains_far_less_than_it_runs) {
    struct service service = linear_service(20, 2, 256, CONSTANT);
    assert_near(plan_for(&service, 52).rate, 60, 3);
    assert_near(plan_for(&service, 84).rate, 200, 6);
    assert_near(plan_for(&service, 148).rate, 320, 6);
    assert_true(isnan(plan_for(&service, 21.9).rate));
    service_free(&service);
}

UNIT_TEST(a_loose_bound_does_not_allow_a_growing_queue) {
    struct service service = linear_service(20, 2, 16, CONSTANT);
    double rate = plan_for(&service, 1e8).rate, saturation = 16000 / 52.0;
    assert_true(rate < saturation && rate > 0.97 * saturation);
    service_free(&service);
}

UNIT_TEST(the_cap_stops_short_of_a_cliff) {
    struct service service = linear_service(20, 0.1, 8, CONSTANT);
    add_size(&service, 16, 200, CONSTANT);
    assert_int_equal(plan_for(&service, 300).batcher.max_batch, 8);
    service_free(&service);
}

/* Five requests, at a rate that replays their times as milliseconds. */
static void replay(struct batcher batcher, const uint8_t *shapes, const double *expected) {
    double times[] = {0, 1, 2, 3, 100}, found[5];
    struct traffic traffic;
    traffic_make(&(struct series){times, .count = 5}, 0, &traffic);
    traffic_mix(&traffic, (double[]){1, 1}, 2);
    for (int i = 5; shapes && i-- > 0;) {
        traffic.shapes[i] = shapes[i];
        traffic.runs[i] = i < 4 && shapes[i + 1] == shapes[i] ? traffic.runs[i + 1] + 1 : 1;
    }
    struct service services[] = {linear_service(10, 1, 4, CONSTANT),
                                 linear_service(20, 1, 4, CONSTANT)};
    batcher.traffic = &traffic;
    batcher.services = services;
    batcher.shapes = shapes ? 2 : 1;
    batcher_latencies(&batcher, 1000 * traffic.times[1], found, 5);
    for (int i = 0; i < 5; i++)
        assert_near(found[i], expected[i], 1e-9);
    service_free(&services[0]);
    service_free(&services[1]);
    traffic_free(&traffic);
}

UNIT_TEST(a_batch_grows_while_the_model_is_busy) {
    replay((struct batcher){.max_batch = 4}, NULL, (double[]){11, 23, 22, 21, 11});
    replay((struct batcher){.max_batch = 2}, NULL, (double[]){11, 22, 21, 31, 11});
}

UNIT_TEST(a_delay_ends_when_the_batch_is_full) {
    replay((struct batcher){.max_batch = 4, .queue_delay_ms = 5}, NULL,
           (double[]){17, 16, 15, 14, 16});
    replay((struct batcher){.max_batch = 4, .queue_delay_ms = 1.5}, NULL,
           (double[]){13.5, 12.5, 23.5, 22.5, 12.5});
}

UNIT_TEST(with_a_delay_a_batch_that_is_ready_stops_growing) {
    replay((struct batcher){.max_batch = 4, .queue_delay_ms = 0.5}, NULL,
           (double[]){11.5, 21.5, 32.5, 31.5, 11.5});
}

UNIT_TEST(another_shape_ends_a_batch) {
    replay((struct batcher){.max_batch = 4, .queue_delay_ms = 5}, (uint8_t[]){0, 0, 1, 0, 0},
           (double[]){14, 13, 33, 43, 16});
}

UNIT_TEST(only_the_servers_own_overhead_holds_up_others) {
    replay((struct batcher){.max_batch = 4, .overhead = {2, 1, 50}}, NULL,
           (double[]){64, 81, 80, 79, 64});
}

UNIT_TEST(the_saturation_of_a_mix_is_the_rate_at_which_a_backlog_drains) {
    enum {
        COUNT = 200000
    };
    struct service services[] = {linear_service(10, 1, 4, NOISY), linear_service(30, 2, 4, NOISY)};
    traffic_mix(&poisson, (double[]){4, 1}, 2);
    struct batcher batcher = {&poisson, services, .shapes = 2, .max_batch = 3};
    double *latencies = memory_new(COUNT, sizeof *latencies);
    batcher_latencies(&batcher, 1e9, latencies, COUNT);
    assert_near(1000 * COUNT / latencies[COUNT - 1] / batcher_saturation(&batcher), 1, 0.01);
    free(latencies);
    service_free(&services[0]);
    service_free(&services[1]);
}

UNIT_TEST(timing_a_part_of_large_batches_gives_the_p99_of_all) {
    enum {
        COUNT = 2 * TRAFFIC_REQUESTS
    };
    struct service service = linear_service(5, 0.01, 4096, NOISY);
    struct batcher batcher = {&poisson, &service, .shapes = 1, .max_batch = 4096};
    double *latencies = memory_new(COUNT, sizeof *latencies);
    batcher_latencies(&batcher, 70000, latencies, COUNT);
    double p99_ms = stats_quantile(latencies, COUNT, 0.99);
    assert_near(batcher_p99_ms(&batcher, 70000, TRAFFIC_BLOCK, 50) / p99_ms, 1, 0.01);
    assert_true(isinf(batcher_p99_ms(&batcher, 70000, TRAFFIC_BLOCK, 0.95 * p99_ms)));
    free(latencies);
    service_free(&service);
}

UNIT_TEST(a_delay_is_found_for_requests_that_come_in_close_groups) {
    double times[800];
    for (int i = 0; i < 800; i++)
        times[i] = (i - i % 8) + 0.001 * (i % 8);
    struct traffic groups;
    traffic_make(&(struct series){times, .count = 800}, 0, &groups);
    struct service service = linear_service(20, 0.1, 8, CONSTANT);
    struct tuning_goal goal = {.slo_ms = 30, .queue_delay_ms = NAN, .traffic = &groups};
    struct tuning tuning = tuning_search(&service, 1, 1, &goal);
    assert_true(tuning.batcher.queue_delay_ms > 0);
    assert_near(tuning.rate, 8000 / 20.8, 10);
    service_free(&service);
    traffic_free(&groups);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_cap_of_one_follows_the_queueing_formulas),
        cmocka_unit_test(a_model_of_20_plus_2b_sustains_far_less_than_it_runs),
        cmocka_unit_test(a_loose_bound_does_not_allow_a_growing_queue),
        cmocka_unit_test(the_cap_stops_short_of_a_cliff),
        cmocka_unit_test(a_batch_grows_while_the_model_is_busy),
        cmocka_unit_test(a_delay_ends_when_the_batch_is_full),
        cmocka_unit_test(with_a_delay_a_batch_that_is_ready_stops_growing),
        cmocka_unit_test(another_shape_ends_a_batch),
        cmocka_unit_test(only_the_servers_own_overhead_holds_up_others),
        cmocka_unit_test(the_saturation_of_a_mix_is_the_rate_at_which_a_backlog_drains),
        cmocka_unit_test(timing_a_part_of_large_batches_gives_the_p99_of_all),
        cmocka_unit_test(a_delay_is_found_for_requests_that_come_in_close_groups),
    };
    traffic_make(NULL, 0, &poisson);
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    traffic_free(&poisson);
    return failed;
}
