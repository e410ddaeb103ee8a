/* The trace names each kind of scheduling decision, with its reason. */
#include "tests/unit/trace.h"

#include "tests/doubles/cluster/cluster.h"

static struct cluster_curve curve_of(const char *search, int64_t max_batch, double load_s) {
    return (struct cluster_curve){.settings = cluster_curve(search, max_batch),
                                  .load_s = load_s,
                                  .fixed_s = 0.01,
                                  .item_s = 0.001};
}

static struct strings trace_of(struct cluster cluster, struct cluster_curve *curves, size_t count) {
    struct strings trace = {0};
    cluster.host_size = 4;
    cluster.classes = 1;
    cluster.curves = curves;
    cluster.curve_count = count;
    cluster.trace = &trace;
    cluster_run(&cluster);
    cluster_free_points(&cluster);
    return trace;
}

UNIT_TEST(one_worker_stays_with_its_model) {
    struct cluster_curve curve = curve_of("all", 4, 2);
    struct strings trace = trace_of((struct cluster){.workers = 1}, &curve, 1);
    assert_traced(
        &trace, "0: all 3 sizes * are needed",
        "0: rank 0 gets needed batch 1: the curve's cost is unknown",
        "0: batch 1 on rank 0 starts, and loads the model",
        "0: rank 0 gets needed batch 2: it has the model loaded (load 2 s, work 1.98 s, *)",
        "0: batch 2 on rank 0 starts", "0: the search ends (exhausted)*",
        "rank 0 is idle: every task that it could lead is taken or declined");
    assert_traced(&trace, "* batch 2: *, critical path 1.32 s; the class needs 1.98 s more)");
    assert_int_equal(trace_count(&trace, "0: all 3 sizes*"), 1);
    strings_free(&trace);
}

UNIT_TEST(a_second_worker_joins_only_if_loading_pays) {
    struct cluster_curve curves[] = {curve_of("all", 256, 0.1), curve_of("saturation", 256, 500),
                                     curve_of("all", 1, 501)};
    struct strings trace = trace_of((struct cluster){.workers = 2}, curves, 1);
    assert_traced(&trace, "0: rank 0 gets needed batch 256, largest first: *",
                  "0: rank 1 gets needed batch 128, largest first: it can load the model before *");
    strings_free(&trace);
    trace = trace_of((struct cluster){.workers = 2}, curves + 1, 2);
    assert_traced(&trace, "0: rank 1 declines batch *: loading takes longer than the task would "
                          "wait (needs 500 s, has * s)");
    assert_int_equal(trace_count(&trace, "0: rank 1 declines batch 16:*"), 1);
    strings_free(&trace);
}

UNIT_TEST(a_worker_leaves_for_an_unknown_curve_and_returns_to_the_longest) {
    struct cluster_curve curves[8];
    for (size_t i = 0; i < COUNT_OF(curves); i++)
        curves[i] = curve_of("all", i == 7 ? 8192 : 256, 0.1);
    struct strings trace = trace_of((struct cluster){.workers = 2}, curves, COUNT_OF(curves));
    assert_traced(&trace, "0: rank 0 leaves this curve: another curve's cost is unknown, and "
                          "reloading is cheap (load 0.1 s, *)");
    assert_traced(&trace, "*: this is the longest curve without a rank (*)");
    assert_traced(&trace, "7: rank ? gets needed *: the curve is urgent (*)");
    strings_free(&trace);
}

UNIT_TEST(speculative_tasks_count_later_or_are_cancelled) {
    struct cluster_curve curve = curve_of("saturation", 1 << 20, 0.1);
    struct strings trace = trace_of((struct cluster){.workers = 8, .jitter = 10}, &curve, 1);
    assert_traced(&trace, "0: rank 1 gets speculative batch 2: *",
                  "0: batch * is surplus: the search has not reached it",
                  "0: batch * now counts: the search has reached it",
                  "0: batch * on rank ? is cancelled: the search no longer asks for it",
                  "0: the search ends (saturated)");
    assert_int_equal(trace_count(&trace, "0: batch 1 is next in the scan"), 1);
    strings_free(&trace);
}

UNIT_TEST(a_failure_cancels_larger_sizes) {
    struct cluster_curve curve = curve_of("all", 64, 0.1);
    curve.fails_from = 16;
    curve.failure = POINT_OOM;
    struct strings trace = trace_of((struct cluster){.workers = 7}, &curve, 1);
    assert_traced(
        &trace,
        "0: batch * failed on rank ? (oom, try 1 of 4) and is retried: the rank may be at fault",
        "0: batch * and is not retried: *",
        "0: batch * is cancelled: the search no longer asks for it");
    strings_free(&trace);
}

UNIT_TEST(gangs_and_isolated_tasks_wait_as_reservations) {
    struct cluster_curve curves[] = {curve_of("all", 4, 1), curve_of("all", 4, 1)};
    curves[0].settings.worker = 1;
    curves[0].isolated_batch = 4;
    curves[1].settings.gang = 2;
    struct strings trace = trace_of((struct cluster){.workers = 2}, curves, 2);
    assert_traced(&trace, "0: rank 1 gets needed batch 1: the curve is pinned to it",
                  "1: batch 1 on ranks 0, 1 is reserved: it waits for earlier tasks there",
                  "1: batch 1 on ranks 0, 1 starts*",
                  "0: batch 4 on rank 1 is isolated: it waits until no other task runs");
    strings_free(&trace);
}

UNIT_TEST(a_crash_on_the_only_worker_is_retried_once) {
    struct cluster_curve curve = curve_of("all", 1, 1);
    curve.fails_from = 1;
    curve.failure = POINT_CRASHED;
    struct strings trace = trace_of((struct cluster){.workers = 1}, &curve, 1);
    assert_traced(
        &trace,
        "0: batch 1 failed on rank 0 (crashed, try 1 of 4) and is retried: it may not recur",
        "0: batch 1 failed on rank 0 (crashed, try 2 of 4) and is not retried: no other rank can "
        "try it");
    strings_free(&trace);
}

UNIT_TEST(a_broken_worker_is_retired) {
    struct cluster_curve curves[] = {curve_of("all", 1024, 0.1), curve_of("all", 1024, 0.1)};
    curves[1].settings.gang = 3;
    struct strings trace = trace_of((struct cluster){.workers = 2, .broken = 1}, curves, 2);
    assert_traced(
        &trace, "1: the curve ends unfinished: it lacks its ranks (gang of 3, pool of 2)",
        "0: batch * failed on rank 1 (failed, try 1 of 4) and is retried: *",
        "0: rank 1 is suspect: its failed task succeeded on rank 0 (failure count 1 of 3)",
        "0: rank 1 is retired: * (failure count 3 of 3)");
    strings_free(&trace);
}

UNIT_TEST(the_deadline_defers_and_declines_tasks) {
    struct cluster_curve curves[] = {curve_of("all", 1 << 12, 1), curve_of("till_oom", 1 << 20, 1),
                                     curve_of("till_oom", 1 << 20, 1)};
    struct strings trace = trace_of((struct cluster){.workers = 1, .deadline = 100}, curves, 3);
    assert_traced(
        &trace,
        "?: the deadline defers batch *, which exceeds the curve's share: the curve has "
        "used * s of its 23.33 s",
        "?: rank 0 gets deferred batch *",
        "?: rank 0 declines batch *: it would end after the deadline (needs * s, has * s)");
    for (size_t i = 0; i < trace.count; i++)
        if (strstr(trace.at[i], "declines"))
            assert_int_equal(trace_count(&trace, trace.at[i]), 1);
    strings_free(&trace);
    curves[0] = curve_of("all", 64, 1);
    trace = trace_of((struct cluster){.workers = 1, .deadline = 100}, curves, 1);
    assert_traced(&trace,
                  "0: the deadline defers batch 2 (about * s), which only refines the curve: *");
    strings_free(&trace);
}

UNIT_TEST(deferred_curves_take_turns) {
    struct cluster_curve curves[] = {curve_of("till_oom", 1 << 20, 0.1), curve_of("all", 64, 0.1),
                                     curve_of("till_oom", 1 << 20, 0.1)};
    struct strings trace = trace_of((struct cluster){.workers = 1, .deadline = 100}, curves, 2);
    assert_traced(&trace, "1: rank 0 leaves this curve: another curve lacks coarse points (*)");
    strings_free(&trace);
    /* The first is deferred after two short points, as its next size is far larger. */
    curves[0] = curves[2];
    curves[0].settings.search.batch_sizes = (int64_t[]){1, 2, 1500};
    curves[0].settings.search.batch_size_count = 3;
    curves[1] = curves[2];
    trace = trace_of((struct cluster){.workers = 1, .deadline = 100}, curves, 2);
    assert_traced(&trace,
                  "1: rank 0 leaves this curve: another curve has had under half as much time (*)");
    strings_free(&trace);
}

UNIT_TEST(a_lost_member_cancels_its_gangs_task_and_supersedes_the_result) {
    size_t cancelled = 0, superseded = 0, dropped = 0;
    for (uint64_t seed = 0; seed < 50; seed++) {
        struct cluster_curve curves[] = {curve_of("all", 1024, 0.1), curve_of("all", 64, 0.1)};
        curves[0].settings.gang = 2;
        struct strings trace =
            trace_of((struct cluster){.workers = 6, .losses = 3, .random = seed}, curves, 2);
        cancelled +=
            trace_count(&trace, "0: batch * on ranks ?, ? is cancelled: a rank was removed");
        superseded += trace_count(&trace, "0: batch * is superseded: its task was cancelled");
        dropped += trace_count(&trace, "0: batch * ends without a result to keep");
        strings_free(&trace);
    }
    assert_true(superseded > 0 && dropped > 0 && superseded + dropped <= cancelled);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_worker_stays_with_its_model),
        cmocka_unit_test(a_second_worker_joins_only_if_loading_pays),
        cmocka_unit_test(a_worker_leaves_for_an_unknown_curve_and_returns_to_the_longest),
        cmocka_unit_test(speculative_tasks_count_later_or_are_cancelled),
        cmocka_unit_test(a_failure_cancels_larger_sizes),
        cmocka_unit_test(gangs_and_isolated_tasks_wait_as_reservations),
        cmocka_unit_test(a_crash_on_the_only_worker_is_retried_once),
        cmocka_unit_test(a_broken_worker_is_retired),
        cmocka_unit_test(the_deadline_defers_and_declines_tasks),
        cmocka_unit_test(deferred_curves_take_turns),
        cmocka_unit_test(a_lost_member_cancels_its_gangs_task_and_supersedes_the_result),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
