/* JSON in the tests' sources, where ' stands for ". Callers own what they get. */
#ifndef BATCHSWEEP_TESTS_QUOTED_H
#define BATCHSWEEP_TESTS_QUOTED_H

#include "common/util/json.h"
#include "tests/unit/unit.h"

static inline char *quoted_text(const char *text) {
    char *json = text_copy(text);
    for (char *quote = json; (quote = strchr(quote, '\''));)
        *quote = '"';
    return json;
}

static inline cJSON *quoted_json(const char *text) {
    char *json = quoted_text(text);
    cJSON *parsed = cJSON_Parse(json);
    free(json);
    assert_non_null(parsed);
    return parsed;
}

/* The order of keys plays no part, and the expected ones are sorted. */
static inline void assert_json(const cJSON *found, const char *expected) {
    char *json = quoted_text(expected);
    assert_made(json_print_sorted(found), json);
    free(json);
}

#endif
