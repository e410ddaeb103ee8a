/* Made-up records and scratch folders for the store's tests. */
#ifndef BATCHSWEEP_TESTS_STORE_FIXTURE_H
#define BATCHSWEEP_TESTS_STORE_FIXTURE_H

#include <ftw.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

#include "common/util/file.h"
#include "common/util/json.h"
#include "coordinator/store/store.h"
#include "tests/unit/unit.h"

/* Each test runs in an empty folder of its own. */
static inline int enter_scratch(void **state) {
    const char *temporary = getenv("TMPDIR");
    char *folder = path_join(temporary ? temporary : "/tmp", "batchsweep-store-XXXXXX");
    *state = folder;
    return mkdtemp(folder) ? chdir(folder) : -1;
}

static inline int remove_one(const char *path, const struct stat *info __attribute__((unused)),
                             int kind __attribute__((unused)),
                             struct FTW *place __attribute__((unused))) {
    return remove(path);
}

static inline int leave_scratch(void **state) {
    int failed = chdir("/") || nftw(*state, remove_one, 8, FTW_DEPTH | FTW_PHYS);
    free(*state);
    return -failed;
}

#define SCRATCH_TEST(name) cmocka_unit_test_setup_teardown(name, enter_scratch, leave_scratch)

static inline void assert_done(bool ok, const struct error *error) {
    if (!ok)
        fail_msg("%s", error->message);
}

static inline void *put_named(struct results *results, const struct record_type *type,
                              const char *id) {
    void *record = record_new(type);
    record_set_text(record, id);
    return results_put(results, type, record);
}

static inline struct point *put_point(struct results *results, const char *curve, int batch) {
    struct point *point = record_new(&point_type);
    record_set_textf(&point->id, "%s-%d", curve, batch);
    record_set_text(&point->curve, curve);
    point->batch = batch;
    for (int i = 0; i < 5; i++)
        vec_push(&point->samples, batch + 0.125 * i);
    return results_put(results, &point_type, point);
}

/* Every record as text, for comparing. The caller frees it. */
static inline char *dump(const struct results *results) {
    struct text text = {0};
    for (const struct record_type *const *type = results_types; *type; type++) {
        for (size_t i = 0; i < results_count(results, *type); i++) {
            cJSON *json = record_to_json(*type, results_at(results, *type, i));
            char *line = json_print(json);
            text_addf(&text, "%s %s\n", (*type)->name, line);
            free(line);
            cJSON_Delete(json);
        }
    }
    return text_take(&text);
}

static inline void assert_same(const struct results *found, const struct results *expected) {
    char *found_text = dump(found), *expected_text = dump(expected);
    assert_string_equal(found_text, expected_text);
    free(found_text);
    free(expected_text);
}

static inline struct results read_back(const char *path) {
    struct results results = {0};
    struct error error = {0};
    assert_done(store_read(path, &results, &error), &error);
    return results;
}

static inline void assert_stored(const char *path, const struct results *expected) {
    struct results found = read_back(path);
    assert_same(&found, expected);
    results_free(&found);
}

static inline struct store *open_store(const char *path, struct results *results) {
    struct error error = {0};
    struct store *store = store_open(path, results, &error);
    assert_done(store, &error);
    return store;
}

static inline void commit(struct store *store, const struct record_type *type, void *record) {
    struct error error = {0};
    store_note(store, type, record);
    assert_done(store_commit(store, &error), &error);
}

static inline void close_store(struct store *store, struct results *results) {
    struct error error = {0};
    assert_done(store_close(store, results, &error), &error);
}

static inline struct text read_whole(const char *path) {
    struct text text = {0};
    struct error error = {0};
    assert_done(file_read(path, SIZE_MAX, &text, &error), &error);
    return text;
}

static inline void write_whole(const char *path, const char *bytes, size_t length) {
    struct error error = {0};
    assert_done(file_replace(path, bytes, length, &error), &error);
}

/* Makes writes past the size fail, as on a full disk; RLIM_INFINITY lifts that. */
static inline void limit_files(rlim_t bytes) {
    struct rlimit limit;
    signal(SIGXFSZ, SIG_IGN);
    assert_int_equal(getrlimit(RLIMIT_FSIZE, &limit), 0);
    limit.rlim_cur = bytes < limit.rlim_max ? bytes : limit.rlim_max;
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &limit), 0);
}

#endif
