/* Results whose series are long enough to stay on disk. */
#include <sys/stat.h>

#include "tests/unit/store/fixture.h"

enum {
    LONG_SERIES = 100 * 1000
};

static struct point *put_long_point(struct results *results, int batch, size_t samples) {
    struct point *point = put_point(results, "c", batch);
    while (point->samples.count < samples)
        vec_push(&point->samples, (double)(1000 * (size_t)batch + point->samples.count));
    return point;
}

static struct results long_sweep(int points, size_t samples) {
    struct results results = {0};
    struct store *store = open_store("r.h5", &results);
    struct curve *curve = put_named(&results, &curve_type, "c");
    record_set_textf(&curve->message, "%9000s", "a long line without series");
    commit(store, &curve_type, curve);
    for (int batch = 1; batch <= points; batch++)
        commit(store, &point_type, put_long_point(&results, batch, samples));
    close_store(store, &results);
    return results;
}

static void assert_samples(const struct results *results, size_t points, size_t samples) {
    assert_int_equal(results->points.count, points);
    for (size_t i = 0; i < points; i++) {
        const struct point *point = results->points.at[i];
        struct series values = series_read(&point->samples);
        assert_int_equal(values.count, samples);
        assert_true(values.at[0] == (double)point->batch);
        assert_true(values.at[samples - 1] == (double)(1000 * (size_t)point->batch + samples - 1));
        free(values.at);
    }
}

static void assert_stored_samples(size_t points, size_t samples) {
    struct results found = read_back("r.h5");
    for (size_t i = 0; i < found.points.count; i++)
        assert_null(found.points.at[i]->samples.at);
    assert_samples(&found, points, samples);
    results_free(&found);
}

static struct stat state_of(const char *path) {
    struct stat info;
    assert_int_equal(stat(path, &info), 0);
    return info;
}

UNIT_TEST(a_writer_keeps_only_its_latest_series_in_memory) {
    struct results results = {0};
    struct store *store = open_store("r.h5", &results);
    for (int batch = 1; batch <= 3; batch++) {
        struct point *point = put_long_point(&results, batch, 100);
        point->samples.capacity = 2 << 20; /* 16 MiB, without the time to print that much */
        point->samples.at = memory_resize(point->samples.at, 2 << 20, sizeof(double));
        commit(store, &point_type, point);
    }
    assert_null(results.points.at[0]->samples.at);
    assert_non_null(results.points.at[2]->samples.at);
    close_store(store, &results);
    assert_int_equal(unlink("r.h5.d/journal"), 0);
    struct results found = read_back("r.h5");
    assert_samples(&found, 3, 100);
    results_free(&found);
    results_free(&results);
}

UNIT_TEST(an_outline_counts_only_if_its_line_is_whole) {
    struct results results = long_sweep(2, 2000);
    struct text journal = read_whole("r.h5.d/journal");
    assert_contains(journal.data, "{\"outline\":");
    assert_int_equal(unlink("r.h5"), 0);
    size_t first_end = (size_t)(strstr(journal.data, ",2999]") - journal.data);
    first_end += strcspn(journal.data + first_end, "\n");
    for (size_t cut = journal.length; cut > 64; cut -= 1 + (journal.length - cut) % 61) {
        assert_int_equal(truncate("r.h5.d/journal", (off_t)cut), 0);
        assert_stored_samples((cut >= first_end) + (cut >= journal.length - 1), 2000);
    }
    free(journal.data);
    results_free(&results);
}

UNIT_TEST(a_large_journal_is_continued_unless_it_is_torn) {
    struct results results = long_sweep(2, LONG_SERIES), resumed = {0}, again = {0};
    ino_t first = state_of("r.h5.d/journal").st_ino;
    struct store *store = open_store("r.h5", &resumed);
    assert_int_equal(state_of("r.h5.d/journal").st_ino, first);
    commit(store, &point_type, put_long_point(&resumed, 3, LONG_SERIES));
    close_store(store, NULL);
    assert_stored_samples(3, LONG_SERIES);

    assert_int_equal(truncate("r.h5.d/journal", state_of("r.h5.d/journal").st_size - 9), 0);
    close_store(open_store("r.h5", &again), NULL);
    assert_int_not_equal(state_of("r.h5.d/journal").st_ino, first);
    assert_int_equal(unlink("r.h5"), 0);
    assert_stored_samples(2, LONG_SERIES);
    results_free(&again);
    results_free(&resumed);
    results_free(&results);
}

UNIT_TEST(a_new_journal_catches_up_with_the_file) {
    struct results results = long_sweep(5, LONG_SERIES), resumed = {0};
    struct error error = {0};
    assert_int_equal(unlink("r.h5.d/journal"), 0);
    struct store *store = open_store("r.h5", &resumed);
    assert_stored_samples(5, LONG_SERIES);
    off_t at_start = state_of("r.h5.d/journal").st_size;
    for (int i = 0; i < 5; i++)
        assert_done(store_catch_up(store, &error), &error);
    close_store(store, NULL);
    assert_true(state_of("r.h5.d/journal").st_size > 2 * at_start);
    assert_int_equal(unlink("r.h5"), 0);
    assert_stored_samples(5, LONG_SERIES);
    results_free(&resumed);
    results_free(&results);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(a_writer_keeps_only_its_latest_series_in_memory),
        SCRATCH_TEST(an_outline_counts_only_if_its_line_is_whole),
        SCRATCH_TEST(a_large_journal_is_continued_unless_it_is_torn),
        SCRATCH_TEST(a_new_journal_catches_up_with_the_file),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
