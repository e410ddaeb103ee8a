/* Reads specs from text, in a temporary folder, with strategies that are the tests' own. */
#ifndef BATCHSWEEP_TESTS_SPEC_FIXTURE_H
#define BATCHSWEEP_TESTS_SPEC_FIXTURE_H

#include <ftw.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/spec/spec.h"
#include "common/util/file.h"
#include "tests/unit/unit.h"

static inline const char *fixture_check_window(const double *values) {
    return values[2] < values[0] ? "max_samples must be at least window_size" : NULL;
}

static inline const struct strategy_schema *fixture_measure_at(size_t index) {
    static const struct strategy_schema schemas[] = {
        {.name = "auto"},
        {"num_steps",
         .params = {{"num_steps", true, 1, 1e6, 20, ""}, {"warmup_samples", true, 0, 1e6, 10, ""}}},
        {"stable_window",
         .params = {{"window_size", true, 1, 1e6, 20, ""},
                    {"max_cv_ratio", false, 0, 1, 0.1, ""},
                    {"max_samples", true, 1, 1e6, 100, ""}},
         .check = fixture_check_window},
    };
    return index < COUNT_OF(schemas) ? &schemas[index] : NULL;
}

static inline const struct strategy_schema *fixture_search_at(size_t index) {
    static const struct strategy_schema schemas[] = {
        {.name = "auto"}, {.name = "all"}, {.name = "till_oom"}};
    return index < COUNT_OF(schemas) ? &schemas[index] : NULL;
}

static const struct spec_source fixture_source = {
    "s.json", ".", .strategies = {fixture_measure_at, fixture_search_at}};

/* In the tests' specs, ' stands for ". */
static inline bool fixture_try(const char *text, struct spec *spec, struct error *error) {
    char *json = text_copy(text);
    for (char *quote = json; (quote = strchr(quote, '\''));)
        *quote = '"';
    bool ok = spec_parse(json, strlen(json), &fixture_source, spec, error);
    free(json);
    return ok;
}

static inline struct spec fixture_read(const char *text) {
    struct spec spec;
    struct error error = {0};
    if (!fixture_try(text, &spec, &error))
        fail_msg("%s", error.message);
    return spec;
}

static inline void assert_refused(const char *text, const char *message) {
    struct spec spec;
    struct error error = {0};
    if (fixture_try(text, &spec, &error))
        fail_msg("accepted: %.200s", text);
    spec_free(&spec);
    assert_int_equal(error.status, STATUS_BAD_INPUT);
    assert_contains(error.message, message);
}

static inline void assert_strings(const struct strings *strings, const char *expected) {
    struct text text = {0};
    text_add(&text, "");
    for (size_t i = 0; i < strings->count; i++)
        text_addf(&text, "%s%s", i ? " " : "", strings->at[i]);
    for (char *quote = text.data; (quote = strchr(quote, '"'));)
        *quote = '\'';
    assert_string_equal(text.data, expected);
    free(text.data);
}

static inline void fixture_write(const char *path, const char *content) {
    struct error error = {0};
    char *folder = path_folder(path);
    assert_true(file_make_folders(folder, &error));
    assert_true(file_replace(path, content, strlen(content), &error));
    free(folder);
}

/* The folder's name holds a pattern's characters, which must stay plain. */
static inline int fixture_enter(void **state) {
    const char *temporary = getenv("TMPDIR");
    *state = text_format("%s/spec [*] XXXXXX", temporary ? temporary : "/tmp");
    return mkdtemp(*state) ? chdir(*state) : -1;
}

static inline int fixture_remove(const char *path, const struct stat *info, int type,
                                 struct FTW *place) {
    (void)info, (void)type, (void)place;
    return remove(path);
}

static inline int fixture_leave(void **state) {
    int failed = nftw(*state, fixture_remove, 8, FTW_DEPTH | FTW_PHYS);
    free(*state);
    return failed;
}

#endif
