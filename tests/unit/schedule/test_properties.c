/* Under any order of arrival and any failures, each needed point is counted once and the sweep
 * ends. */
#include "tests/unit/trace.h"

#include "tests/doubles/cluster/cluster.h"

enum {
    SEEDS = 1500,
    MAX_CURVES = 8
};

static size_t below(uint64_t *random, size_t limit) {
    return (size_t)(cluster_random(random) * (double)limit);
}

static struct cluster_curve random_curve(uint64_t *random, const struct cluster *cluster) {
    static const char *const searches[] = {"all", "saturation", "till_oom"};
    static const enum point_status failures[] = {POINT_OOM, POINT_CRASHED, POINT_TIMEOUT,
                                                 POINT_FAILED};
    struct cluster_curve curve = {
        .settings = cluster_curve(searches[below(random, 3)], 1 + (int64_t)below(random, 3000)),
        .load_s = 1e-3 * pow(1e5, cluster_random(random)),
        .fixed_s = 1e-3 * pow(50, cluster_random(random)),
        .item_s = 1e-5 * pow(100, cluster_random(random)),
        .fails_from = below(random, 2) ? 1 + (int64_t)below(random, 300) : 0,
        .failure = failures[below(random, COUNT_OF(failures))]};
    size_t worker = below(random, cluster->workers - cluster->broken);
    curve.settings.device_class = worker / cluster->host_size % cluster->classes;
    curve.settings.gang = below(random, 3) ? 1 : 1 + below(random, 5);
    if (!below(random, 5))
        curve.settings.worker = (int)worker;
    return curve;
}

static size_t count_at(const struct cluster_curve *curve, const struct point *like) {
    size_t count = 0;
    for (size_t i = 0; i < curve->points.count; i++) {
        const struct point *point = curve->points.at[i];
        count += point->role != ROLE_SURPLUS &&
                 (!like || (point->batch == like->batch && point->status == like->status));
    }
    return count;
}

static void assert_as_on_one_worker(const struct cluster_curve *curve) {
    struct cluster_curve alone = *curve;
    alone.points = (struct points){0};
    alone.settings.device_class = 0;
    alone.settings.gang = 1;
    alone.settings.worker = ANY_RANK;
    struct cluster one = {
        .workers = 1, .host_size = 1, .classes = 1, .curves = &alone, .curve_count = 1};
    cluster_run(&one);
    assert_string_equal(curve->stop_reason, alone.stop_reason);
    assert_int_equal(count_at(curve, NULL), alone.points.count);
    for (size_t i = 0; i < alone.points.count; i++)
        assert_int_equal(count_at(curve, alone.points.at[i]), 1);
    cluster_free_points(&one);
}

static void check_members(const struct cluster *cluster, const struct scheduled_task *scheduled) {
    const struct curve_settings *settings = &((struct cluster_curve *)scheduled->owner)->settings;
    assert_int_equal(scheduled->members.count, settings->gang);
    if (settings->worker != ANY_RANK)
        assert_int_equal(scheduled->members.at[0], settings->worker);
    for (size_t i = 0; i < scheduled->members.count; i++)
        assert_int_equal((size_t)scheduled->members.at[i] / cluster->host_size % cluster->classes,
                         settings->device_class);
}

static size_t class_size(const struct cluster *cluster, size_t device_class) {
    size_t count = 0;
    for (size_t i = 0; i < cluster->workers; i++)
        count += i / cluster->host_size % cluster->classes == device_class;
    return count;
}

/* Isolated tasks, kept-out workers, a deadline that cuts the sweep short and every fault at once.
 */
static struct cluster troubled_cluster(uint64_t seed, struct cluster_curve *curves) {
    struct cluster cluster = {
        .curves = curves, .random = seed, .jitter = 30, .flakiness = 0.1, .observe = check_members};
    uint64_t *random = &cluster.random;
    cluster.workers = 2 + below(random, 12);
    cluster.host_size = 1 + below(random, 4);
    cluster.classes = 1 + below(random, 2);
    cluster.curve_count = 1 + below(random, MAX_CURVES);
    cluster.deadline = below(random, 2) ? 0 : pow(1e4, cluster_random(random));
    cluster.throttling = 0.02;
    cluster.kept_out = below(random, 2);
    cluster.broken = below(random, 2);
    cluster.losses = below(random, 3);
    for (size_t i = 0; i < cluster.curve_count; i++) {
        curves[i] = random_curve(random, &cluster);
        curves[i].failure_flags = below(random, 4) ? 0 : FLAG_UNSUPPORTED;
        curves[i].isolated_batch = below(random, 3) ? 0 : INT64_C(1) << below(random, 6);
    }
    return cluster;
}

/* `trouble` sets the cluster's faults. */
static void check_seeds(void (*trouble)(struct cluster *cluster)) {
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        struct cluster_curve curves[MAX_CURVES];
        struct cluster cluster = {
            .curves = curves, .random = seed, .jitter = 30, .observe = check_members};
        cluster.workers = 1 + below(&cluster.random, 12);
        cluster.host_size = 1 + below(&cluster.random, 4);
        cluster.classes = 1 + below(&cluster.random, 2);
        cluster.curve_count = 1 + below(&cluster.random, MAX_CURVES);
        cluster.deadline = below(&cluster.random, 4) ? 0 : 1e12;
        trouble(&cluster);
        size_t losses = cluster.losses;
        for (size_t i = 0; i < cluster.curve_count; i++) {
            curves[i] = random_curve(&cluster.random, &cluster);
            /* Two workers that have yet to succeed cannot tell whose kind of failure is true. */
            if (cluster.broken) {
                curves[i].settings.gang = 1;
                curves[i].failure = POINT_FAILED;
            }
        }
        cluster_run(&cluster);
        assert_int_equal(cluster.clashes, 0);
        for (const struct cluster_curve *curve = curves; curve < curves + cluster.curve_count;
             curve++) {
            size_t gone = losses + cluster.retired;
            bool may_starve =
                class_size(&cluster, curve->settings.device_class) < curve->settings.gang + gone ||
                (gone && curve->settings.worker != ANY_RANK);
            assert_int_equal(curve->endings, 1);
            assert_true(curve->stop_reason || may_starve);
            if (curve->stop_reason)
                assert_as_on_one_worker(curve);
        }
        cluster_free_points(&cluster);
    }
}

static void no_trouble(struct cluster *cluster) {
    (void)cluster;
}

static void flaky_probes(struct cluster *cluster) {
    cluster->flakiness = 0.2;
}

static void lost_workers(struct cluster *cluster) {
    cluster->losses = 3;
}

static void a_broken_worker(struct cluster *cluster) {
    cluster->workers += 1;
    cluster->classes = 1;
    cluster->broken = 1;
}

UNIT_TEST(any_order_of_arrival) {
    check_seeds(no_trouble);
}

UNIT_TEST(crashes_that_do_not_repeat) {
    check_seeds(flaky_probes);
}

UNIT_TEST(workers_that_vanish) {
    check_seeds(lost_workers);
}

UNIT_TEST(a_worker_on_which_everything_fails) {
    check_seeds(a_broken_worker);
}

/* The scheduler's own assertions check the rest, such as that no task waits while none runs. */
UNIT_TEST(everything_at_once_and_a_trace_changes_no_decision) {
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        struct cluster_curve curves[MAX_CURVES], traced_curves[MAX_CURVES];
        struct cluster plain = troubled_cluster(seed, curves),
                       traced = troubled_cluster(seed, traced_curves);
        struct strings trace = {0};
        traced.trace = &trace;
        cluster_run(&plain);
        cluster_run(&traced);
        assert_int_equal(plain.clashes, 0);
        assert_true(traced.now == plain.now && traced.random == plain.random);
        size_t starts = 0;
        for (size_t i = 0; i < trace.count; i++)
            starts += strstr(trace.at[i], " starts") != NULL;
        assert_int_equal(starts, plain.decisions);
        for (size_t i = 0; i < plain.curve_count; i++)
            assert_in_range(curves[i].endings, plain.deadline > 0 ? 0 : 1, 1);
        strings_free(&trace);
        cluster_free_points(&plain);
        cluster_free_points(&traced);
    }
}

/* test_trace.c has the common reasons; these need a particular history. */
UNIT_TEST(the_trace_gives_the_rare_reasons_too) {
    static const char *const patterns[] = {
        "* is not retried: the backend does not support it",
        "* is not retried: no tries are left",
        "* is not retried: other tasks succeed on that rank, so the batch is at fault",
        "* is retried: a rank that tried it before is more reliable",
        "* is superseded: the card was throttled or shared",
        "* is surplus: its task was cancelled",
        "* is cancelled: the curve has ended",
        "* leaves this curve: another curve is urgent (*)",

        "*: this deferred curve has had the least time (*)"};
    size_t found[COUNT_OF(patterns)] = {0};
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        struct cluster_curve curves[MAX_CURVES];
        struct cluster cluster = troubled_cluster(seed, curves);
        struct strings trace = {0};
        cluster.trace = &trace;
        cluster_run(&cluster);
        for (size_t i = 0; i < COUNT_OF(patterns); i++)
            found[i] = found[i] ? found[i] : trace_count(&trace, patterns[i]);
        strings_free(&trace);
        cluster_free_points(&cluster);
    }
    for (size_t i = 0; i < COUNT_OF(patterns); i++)
        if (!found[i])
            fail_msg("no trace has \"%s\"", patterns[i]);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_order_of_arrival),
        cmocka_unit_test(crashes_that_do_not_repeat),
        cmocka_unit_test(workers_that_vanish),
        cmocka_unit_test(a_worker_on_which_everything_fails),
        cmocka_unit_test(everything_at_once_and_a_trace_changes_no_decision),
        cmocka_unit_test(the_trace_gives_the_rare_reasons_too)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
