/* What the scheduler prefers, where more than one order would give the right answer. */
#include "tests/unit/unit.h"

#include "tests/doubles/cluster/cluster.h"

struct start {
    const struct cluster_curve *curve;
    int64_t batch;
    size_t hosts, running;
    double time;
};

struct starts {
    struct start at[512];
    size_t count;
};

static void record_start(const struct cluster *cluster, const struct scheduled_task *scheduled) {
    struct starts *starts = cluster->context;
    unsigned hosts = 0;
    for (size_t i = 0; i < scheduled->members.count; i++)
        hosts |= 1U << (size_t)scheduled->members.at[i] / cluster->host_size;
    assert_true(starts->count < COUNT_OF(starts->at));
    starts->at[starts->count++] = (struct start){
        scheduled->owner, scheduled->steps[0].batch, (size_t)__builtin_popcount(hosts),
        schedule_progress(cluster->schedule).running, cluster->now};
}

static struct cluster_curve curve_of(const char *search, int64_t max_batch, double load_s) {
    return (struct cluster_curve){.settings = cluster_curve(search, max_batch),
                                  .load_s = load_s,
                                  .fixed_s = 0.01,
                                  .item_s = 0.001};
}

static struct cluster cluster_of(size_t workers, struct cluster_curve *curves, size_t count,
                                 struct starts *starts) {
    return (struct cluster){.workers = workers,
                            .host_size = 4,
                            .classes = 1,
                            .curves = curves,
                            .curve_count = count,
                            .observe = record_start,
                            .context = starts};
}

UNIT_TEST(a_slow_load_is_not_repeated_for_short_points) {
    struct cluster_curve curves[8];
    for (size_t i = 0; i < COUNT_OF(curves); i++)
        curves[i] = curve_of(i % 2 ? "all" : "saturation", 64, 120 + (double)i);
    struct starts starts = {0};
    struct cluster cluster = cluster_of(4, curves, COUNT_OF(curves), &starts);
    cluster_run(&cluster);
    for (size_t i = 0; i < COUNT_OF(curves); i++)
        assert_int_equal(curves[i].loads, 1);
    cluster_free_points(&cluster);
}

UNIT_TEST(large_batches_start_first) {
    struct cluster_curve curve = curve_of("all", 256, 0.1);
    struct starts starts = {0};
    struct cluster cluster = cluster_of(2, &curve, 1, &starts);
    cluster_run(&cluster);
    assert_int_equal(starts.at[0].batch, 256);
    assert_int_equal(starts.at[1].batch, 128);
    cluster_free_points(&cluster);
}

UNIT_TEST(idle_workers_speculate_and_are_not_waited_for) {
    struct cluster_curve curve = curve_of("saturation", 1 << 20, 0.001);
    struct starts starts = {0};
    struct cluster cluster = cluster_of(8, &curve, 1, &starts);
    cluster_run(&cluster);
    int64_t last = 0, furthest = 0;
    for (size_t i = 0; i < curve.points.count; i++)
        if (curve.points.at[i]->role == ROLE_SEARCH && curve.points.at[i]->batch > last)
            last = curve.points.at[i]->batch;
    for (size_t i = 0; i < starts.count; i++)
        furthest = starts.at[i].batch > furthest ? starts.at[i].batch : furthest;
    assert_true(furthest > last);
    assert_true(cluster.now < 1.2 * cluster_point_s(&curve, last));
    cluster_free_points(&cluster);
}

UNIT_TEST(a_gang_keeps_to_one_host_where_it_fits_and_singles_get_their_turn) {
    struct cluster_curve curves[] = {curve_of("all", 64, 1), curve_of("all", 64, 1),
                                     curve_of("all", 64, 1), curve_of("all", 64, 1)};
    curves[0].settings.gang = curves[1].settings.gang = 4;
    curves[2].settings.gang = 7;
    struct starts starts = {0};
    struct cluster cluster = cluster_of(10, curves, COUNT_OF(curves), &starts);
    cluster_run(&cluster);
    double first_single = INFINITY;
    for (const struct start *start = starts.at; start < starts.at + starts.count; start++) {
        if (start->curve != &curves[2])
            assert_int_equal(start->hosts, 1);
        if (start->curve == &curves[3])
            first_single = fmin(first_single, start->time);
    }
    assert_true(first_single < curves[2].ended_at);
    cluster_free_points(&cluster);
}

UNIT_TEST(under_a_deadline_no_curve_takes_all_the_time) {
    struct cluster_curve curves[6];
    for (size_t i = 0; i < COUNT_OF(curves); i++)
        curves[i] = curve_of("till_oom", 1 << 20, 1);
    struct starts starts = {0};
    struct cluster cluster = cluster_of(1, curves, COUNT_OF(curves), &starts);
    cluster.deadline = 100;
    cluster_run(&cluster);
    assert_true(cluster.now <= cluster.deadline);
    for (size_t i = 0; i < COUNT_OF(curves); i++)
        assert_true(curves[i].points.count >= 6);
    cluster_free_points(&cluster);
}

/* Counts speculative tasks that start while an open curve has no worker. */
static void count_early_speculation(const struct cluster *cluster,
                                    const struct scheduled_task *scheduled) {
    for (size_t i = 0; !scheduled->task.needed && i < cluster->curve_count; i++) {
        bool waits = !cluster->curves[i].endings;
        for (int rank = 0; rank < (int)cluster->workers; rank++) {
            const struct scheduled_task *running = schedule_running(cluster->schedule, rank);
            waits = waits && !(running && running->owner == &cluster->curves[i]);
        }
        *(size_t *)cluster->context += waits;
    }
}

UNIT_TEST(under_a_deadline_needed_tasks_go_before_speculative_ones) {
    for (int deadline = 0; deadline <= 1000000; deadline += 1000000) {
        struct cluster_curve curves[12];
        for (size_t i = 0; i < COUNT_OF(curves); i++)
            curves[i] = curve_of("saturation", 1 << 20, 0.1);
        curves[0].fixed_s = 0.2, curves[0].item_s = 0.02;
        size_t early = 0;
        struct cluster cluster = cluster_of(4, curves, COUNT_OF(curves), NULL);
        cluster.observe = count_early_speculation;
        cluster.context = &early;
        cluster.deadline = deadline;
        cluster_run(&cluster);
        assert_int_equal(early == 0, deadline > 0);
        cluster_free_points(&cluster);
    }
}

static void isolate_at_first_start(const struct cluster *cluster,
                                   const struct scheduled_task *scheduled) {
    record_start(cluster, scheduled);
    if (((struct starts *)cluster->context)->count == 1)
        schedule_isolate(cluster->curves[0].curve, 0, 4);
}

UNIT_TEST(a_suspect_runs_while_nothing_else_does) {
    struct cluster_curve curves[] = {curve_of("all", 64, 0.1), curve_of("all", 256, 0.1)};
    struct starts starts = {0};
    struct cluster cluster = cluster_of(3, curves, COUNT_OF(curves), &starts);
    cluster.observe = isolate_at_first_start;
    cluster_run(&cluster);
    assert_int_equal(starts.count, 7 + 9);
    size_t suspect = 0;
    while (suspect < starts.count &&
           (starts.at[suspect].curve != curves || starts.at[suspect].batch != 4))
        suspect++;
    assert_true(suspect + 1 < starts.count);
    assert_int_equal(starts.at[suspect].running, 1);
    assert_int_equal(starts.at[suspect + 1].running, 1);
    cluster_free_points(&cluster);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_slow_load_is_not_repeated_for_short_points),
        cmocka_unit_test(large_batches_start_first),
        cmocka_unit_test(idle_workers_speculate_and_are_not_waited_for),
        cmocka_unit_test(a_gang_keeps_to_one_host_where_it_fits_and_singles_get_their_turn),
        cmocka_unit_test(under_a_deadline_no_curve_takes_all_the_time),
        cmocka_unit_test(under_a_deadline_needed_tasks_go_before_speculative_ones),
        cmocka_unit_test(a_suspect_runs_while_nothing_else_does)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
