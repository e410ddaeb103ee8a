#include <sys/mman.h>

#include "common/util/hash.h"
#include "coordinator/store/journal_line.h"
#include "coordinator/store/journal_read.h"
#include "tests/unit/store/fixture.h"

enum {
    POINTS = 4
};

/* A header, a curve, the points, and the curve again: a line each. */
static struct text sample_journal(void) {
    struct results results = {0};
    struct store *store = open_store("r.h5", &results);
    struct curve *curve = put_named(&results, &curve_type, "c");
    commit(store, &curve_type, curve);
    for (int batch = 1; batch <= POINTS; batch++)
        commit(store, &point_type, put_point(&results, "c", batch));
    curve->status = CURVE_COMPLETE;
    commit(store, &curve_type, curve);
    close_store(store, NULL);
    results_free(&results);
    return read_whole("r.h5.d/journal");
}

static bool read_bytes(const char *bytes, size_t length, struct results *results,
                       struct journal_state *damage, struct error *error) {
    int fd = memfd_create("journal", 0);
    assert_true(file_write_all(fd, bytes, length));
    return journal_read(fd, "journal", false, results, damage, error);
}

static struct results parse(const char *bytes, size_t length, size_t *damaged_lines) {
    struct results results = {0};
    struct journal_state damage;
    struct error error = {0};
    assert_done(read_bytes(bytes, length, &results, &damage, &error), &error);
    *damaged_lines = damage.damaged_lines;
    return results;
}

static size_t line_at(const struct text *text, size_t position) {
    size_t line = 0;
    for (size_t i = 0; i < position; i++)
        line += text->data[i] == '\n';
    return line;
}

UNIT_TEST(a_cut_anywhere_quietly_keeps_the_whole_entries) {
    struct text journal = sample_journal();
    for (size_t cut = 0, damaged; cut < journal.length; cut++) {
        struct results results = parse(journal.data, cut, &damaged);
        size_t whole = line_at(&journal, cut + 1), points = whole < 2 ? 0 : whole - 2;
        assert_int_equal(results.points.count, points < POINTS ? points : POINTS);
        assert_int_equal(damaged, 0);
        results_free(&results);
    }
    free(journal.data);
}

UNIT_TEST(any_damaged_byte_is_reported_and_loses_only_its_entry) {
    struct text journal = sample_journal();
    for (size_t at = 0, damaged; at + 1 < journal.length; at++) {
        char original = journal.data[at];
        size_t line = line_at(&journal, at);
        bool in_point = line >= 2 && line < 2 + POINTS && original != '\n';
        journal.data[at] = '#';
        struct results results = parse(journal.data, journal.length, &damaged);
        journal.data[at] = original;
        assert_int_equal(damaged, 1);
        assert_int_equal(results.curves.count, 1);
        assert_int_equal(results.curves.at[0]->points.count, POINTS - in_point);
        results_free(&results);
    }
    free(journal.data);
}

UNIT_TEST(a_zeroed_block_spares_the_entries_at_its_edges) {
    struct text journal = sample_journal();
    char *from = strchr(strstr(journal.data, "c-1"), '\n');
    char *to = strchr(strstr(journal.data, "c-3"), '\n') + 1;
    memset(from, 0, (size_t)(to - from));
    size_t damaged;
    struct results results = parse(journal.data, journal.length, &damaged);
    assert_int_equal(damaged, 1);
    assert_int_equal(results.points.count, 2);
    assert_int_equal(results.points.at[1]->batch, 4);
    results_free(&results);
    free(journal.data);
}

static struct results parse_entry(const char *entry, size_t *damaged_lines) {
    char *text = text_format(JOURNAL_HEADER "1\n%s %s\n", hash_format("%s", entry).hex, entry);
    struct results results = parse(text, strlen(text), damaged_lines);
    free(text);
    return results;
}

UNIT_TEST(an_entry_counts_whole_or_not_at_all) {
    const char *bad[] = {"[{\"run\":{\"id\":\"r\"}},{\"point\":{\"id\":\"p\",\"batch\":\"x\"}}]",
                         "[{\"run\":{\"id\":\"r\"}},{\"point\":{}}]",
                         "[{\"run\":{\"id\":\"r\"}},{}]", "[{\"run\":{\"id\":\"r\"}},[1]]",
                         "{\"run\":{\"id\":\"r\"}}"};
    for (size_t i = 0, damaged; i < COUNT_OF(bad); i++) {
        struct results results = parse_entry(bad[i], &damaged);
        assert_int_equal(damaged, 1);
        assert_int_equal(results.runs.count, 0);
        results_free(&results);
    }
}

UNIT_TEST(unknown_types_and_fields_are_ignored) {
    size_t damaged;
    struct results results =
        parse_entry("[{\"later\":{}},{\"run\":{\"id\":\"r\",\"later\":1}}]", &damaged);
    assert_int_equal(damaged, 0);
    assert_int_equal(results.runs.count, 1);
    results_free(&results);
}

UNIT_TEST(newer_and_foreign_journals_are_refused) {
    const char *cases[][2] = {{JOURNAL_HEADER "2\n", "install a newer batchsweep"},
                              {"Dear diary,\n", "not a batchsweep journal"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct results results = {0};
        struct journal_state damage;
        struct error error = {0};
        assert_false(read_bytes(cases[i][0], strlen(cases[i][0]), &results, &damage, &error));
        assert_contains(error.message, cases[i][1]);
        results_free(&results);
    }
}

UNIT_TEST(opening_keeps_a_damaged_journal_aside_and_writes_a_valid_one) {
    struct text journal = sample_journal();
    *strstr(journal.data, "c-2") = '#';
    write_whole("r.h5.d/journal", journal.data, journal.length);
    struct results results = {0};
    close_store(open_store("r.h5", &results), NULL);
    char *aside =
        text_format("r.h5.d/journal.damaged-%.8s", hash_bytes(journal.data, journal.length).hex);
    struct text kept = read_whole(aside), rewritten = read_whole("r.h5.d/journal");
    assert_string_equal(kept.data, journal.data);
    size_t damaged;
    struct results again = parse(rewritten.data, rewritten.length, &damaged);
    assert_int_equal(damaged, 0);
    assert_int_equal(again.points.count, POINTS - 1);
    results_free(&again);
    results_free(&results);
    free(rewritten.data);
    free(kept.data);
    free(aside);
    free(journal.data);
}

UNIT_TEST(a_failed_append_damages_neither_earlier_nor_later_entries) {
    struct results results = {0};
    struct store *store = open_store("r.h5", &results);
    commit(store, &point_type, put_point(&results, "c", 1));
    struct text before = read_whole("r.h5.d/journal");
    struct error error = {0};
    store_note(store, &point_type, put_point(&results, "c", 2));
    limit_files(before.length + 40);
    bool ok = store_commit(store, &error);
    limit_files(RLIM_INFINITY);
    assert_false(ok);
    assert_int_equal(error.status, STATUS_CANNOT_WRITE);
    assert_contains(error.message, "free some disk space");
    struct results found = read_back("r.h5");
    assert_int_equal(found.points.count, 1);

    commit(store, &point_type, put_point(&results, "c", 3));
    assert_stored("r.h5", &results);
    close_store(store, NULL);
    results_free(&found);
    results_free(&results);
    free(before.data);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(a_cut_anywhere_quietly_keeps_the_whole_entries),
        SCRATCH_TEST(any_damaged_byte_is_reported_and_loses_only_its_entry),
        SCRATCH_TEST(a_zeroed_block_spares_the_entries_at_its_edges),
        cmocka_unit_test(an_entry_counts_whole_or_not_at_all),
        cmocka_unit_test(unknown_types_and_fields_are_ignored),
        cmocka_unit_test(newer_and_foreign_journals_are_refused),
        SCRATCH_TEST(opening_keeps_a_damaged_journal_aside_and_writes_a_valid_one),
        SCRATCH_TEST(a_failed_append_damages_neither_earlier_nor_later_entries),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
