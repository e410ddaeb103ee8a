#include <sys/stat.h>

#include "coordinator/store/join.h"
#include "tests/unit/store/fixture.h"

static struct results finished_sweep(const char *path) {
    struct results results = {0};
    struct store *store = open_store(path, &results);
    commit(store, &curve_type, put_named(&results, &curve_type, path));
    for (int batch = 1; batch < 1000; batch *= 3)
        commit(store, &point_type, put_point(&results, path, batch));
    close_store(store, &results);
    return results;
}

static void assert_refused(const char *path, const char *reason) {
    struct results results = {0};
    struct error error = {0};
    assert_null(store_open(path, &results, &error));
    assert_int_equal(error.status, STATUS_BAD_INPUT);
    assert_contains(error.message, reason);
    results_free(&results);
}

UNIT_TEST(records_keep_their_place_and_points_find_their_curve) {
    struct results results = {0};
    struct point *early = put_point(&results, "a", 1);
    struct curve *a = put_named(&results, &curve_type, "a");
    assert_ptr_equal(put_point(&results, "a", 1), early);
    assert_ptr_equal(put_named(&results, &curve_type, "a"), a);
    assert_int_equal(a->points.count, 1);
    assert_null(results_find(&results, &run_type, "a"));

    struct point *moved = record_copy(&point_type, early);
    record_set_text(&moved->curve, "b");
    results_put(&results, &point_type, moved);
    struct curve *b = put_named(&results, &curve_type, "b");
    assert_int_equal(a->points.count, 0);
    assert_ptr_equal(b->points.at[0], early);
    results_free(&results);
}

UNIT_TEST(either_file_alone_is_enough) {
    struct results results = finished_sweep("r.h5"), resumed = {0};
    assert_int_equal(unlink("r.h5.d/journal"), 0);
    close_store(open_store("r.h5", &resumed), NULL);
    assert_same(&resumed, &results);
    assert_int_equal(unlink("r.h5"), 0);
    assert_stored("r.h5", &results);
    results_free(&resumed);
    results_free(&results);
}

UNIT_TEST(the_journal_is_read_over_the_file) {
    struct results first = finished_sweep("r.h5"), results = {0};
    struct store *store = open_store("r.h5", &results);
    results.points.at[0]->role = ROLE_SURPLUS;
    commit(store, &point_type, results.points.at[0]);
    assert_stored("r.h5", &results);
    close_store(store, NULL);
    results_free(&results);
    results_free(&first);
}

UNIT_TEST(only_unfinished_or_suspect_tasks_outlast_a_restart) {
    struct results results = {0}, resumed = {0};
    struct store *store = open_store("r.h5", &results);
    const char *ids[] = {"finished", "in flight", "suspect"};
    for (size_t i = 0; i < COUNT_OF(ids); i++) {
        struct task_record *task = put_named(&results, &task_record_type, ids[i]);
        task->flying = i == 1;
        task->deaths = i == 2;
        commit(store, &task_record_type, task);
    }
    close_store(store, NULL);
    close_store(open_store("r.h5", &resumed), NULL);
    struct results found = read_back("r.h5");
    assert_int_equal(found.task_records.count, 2);
    assert_null(results_find(&found, &task_record_type, "finished"));
    results_free(&found);
    results_free(&resumed);
    results_free(&results);
}

static void assert_outcome(int64_t outcome) {
    struct results found = read_back("r.h5");
    assert_int_equal(found.runs.at[0]->outcome, outcome);
    results_free(&found);
}

UNIT_TEST(a_run_without_its_lease_was_killed) {
    struct results results = {0}, resumed = {0};
    struct store *store = open_store("r.h5", &results);
    commit(store, &run_type, put_named(&results, &run_type, "r"));
    assert_outcome(RUN_RUNNING);
    close_store(store, NULL);
    assert_outcome(RUN_KILLED);
    store = open_store("r.h5", &resumed);
    assert_outcome(RUN_KILLED);
    close_store(store, NULL);
    results_free(&resumed);
    results_free(&results);
}

UNIT_TEST(bad_outputs_are_refused_untouched) {
    write_whole("notes.txt", "my notes", 8);
    assert_int_equal(mkdir("folder", 0777), 0);
    assert_int_equal(mkfifo("pipe", 0666), 0);
    write_whole("blocked.h5.d", "x", 1);
    assert_refused("notes.txt", "not a batchsweep result file");
    assert_refused("folder", "is a folder");
    assert_refused("folder/", "not a file's name");
    assert_refused("pipe", "not a plain file");
    assert_refused("missing/r.h5", "No such file");
    assert_refused("notes.txt/r.h5", "Not a directory");
    assert_refused("blocked.h5", "Not a directory");
    struct text notes = read_whole("notes.txt");
    assert_string_equal(notes.data, "my notes");
    assert_false(file_exists("notes.txt.d") || file_exists("folder.d") || file_exists("missing"));
    free(notes.data);
}

UNIT_TEST(a_full_disk_leaves_both_files_intact) {
    struct results results = finished_sweep("r.h5"), resumed = {0}, again = {0};
    struct text before = read_whole("r.h5");
    struct error at_open = {0}, at_close = {0};
    limit_files(512); /* room for the lease, but not for the journal */
    struct store *store = store_open("r.h5", &resumed, &at_open);
    limit_files(RLIM_INFINITY);
    assert_null(store);
    assert_int_equal(at_open.status, STATUS_CANNOT_WRITE);
    assert_stored("r.h5", &results);

    store = open_store("r.h5", &again);
    commit(store, &point_type, put_point(&again, "r.h5", 2));
    limit_files(4096);
    bool ok = store_close(store, &again, &at_close);
    limit_files(RLIM_INFINITY);
    assert_false(ok);
    assert_int_equal(at_close.status, STATUS_CANNOT_WRITE);
    assert_stored("r.h5", &again);
    struct text after = read_whole("r.h5");
    assert_int_equal(after.length, before.length);
    assert_memory_equal(after.data, before.data, before.length);
    free(after.data);
    free(before.data);
    results_free(&again);
    results_free(&resumed);
    results_free(&results);
}

UNIT_TEST(writing_loses_nothing_and_replaces_an_old_journal) {
    struct results a = finished_sweep("a.h5"), b = finished_sweep("b.h5");
    struct error refusal = {0}, error = {0};
    assert_false(store_write("a.h5", &b, &(struct strings){0}, &refusal));
    assert_contains(refusal.message, "holds other results");
    assert_stored("a.h5", &a);
    a.points.at[0]->role = ROLE_SURPLUS;
    join_results(&a, &b);
    assert_done(store_write("a.h5", &a, &(struct strings){0}, &error) &&
                    store_write("new.h5", &a, &(struct strings){0}, &error),
                &error);
    assert_stored("a.h5", &a);
    assert_stored("new.h5", &a);
    assert_false(file_exists("new.h5.d"));
    results_free(&a);
}

/* One sweep, half way or at its end. */
static struct results snapshot(bool late) {
    struct results results = {0};
    struct run *run = put_named(&results, &run_type, "r");
    run->outcome = late ? RUN_DONE : RUN_RUNNING;
    run->ended = late ? 100 : NAN;
    ((struct device *)put_named(&results, &device_type, "r/0"))->state =
        late ? DEVICE_RETIRED : DEVICE_WORKING;
    ((struct curve *)put_named(&results, &curve_type, "c"))->status =
        late ? CURVE_COMPLETE : CURVE_PARTIAL;
    put_point(&results, "c", 1)->role = late ? ROLE_SEARCH : ROLE_SURPLUS;
    put_point(&results, "c", 2)->role = late ? ROLE_SURPLUS : ROLE_SEARCH;
    if (late)
        put_point(&results, "c", 4);
    return results;
}

UNIT_TEST(the_later_copy_of_a_record_stays_in_either_order) {
    for (int late_first = 0; late_first < 2; late_first++) {
        struct results into = snapshot(late_first), from = snapshot(!late_first);
        struct results expected = snapshot(true);
        join_results(&into, &from);
        assert_same(&into, &expected);
        assert_int_equal(into.curves.at[0]->points.count, 3);
        results_free(&expected);
        results_free(&into);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(records_keep_their_place_and_points_find_their_curve),
        SCRATCH_TEST(either_file_alone_is_enough),
        SCRATCH_TEST(the_journal_is_read_over_the_file),
        SCRATCH_TEST(only_unfinished_or_suspect_tasks_outlast_a_restart),
        SCRATCH_TEST(a_run_without_its_lease_was_killed),
        SCRATCH_TEST(bad_outputs_are_refused_untouched),
        SCRATCH_TEST(a_full_disk_leaves_both_files_intact),
        SCRATCH_TEST(writing_loses_nothing_and_replaces_an_old_journal),
        cmocka_unit_test(the_later_copy_of_a_record_stays_in_either_order),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
