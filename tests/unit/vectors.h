/* The cases in tests/vectors/, whose expected values came from running NVIDIA AITune. */
#ifndef BATCHSWEEP_TESTS_VECTORS_H
#define BATCHSWEEP_TESTS_VECTORS_H

#include "common/records/strategy.h"
#include "common/util/file.h"
#include "common/util/json.h"
#include "tests/unit/unit.h"

/* The caller deletes the list. */
static inline cJSON *vectors_read(const char *path) {
    struct text text = {0};
    struct error error = {0};
    assert_true(file_read(path, 1 << 24, &text, &error));
    char *json = text_take(&text);
    cJSON *cases = cJSON_Parse(json);
    free(json);
    assert_true(cJSON_GetArraySize(cases) >= 20);
    return cases;
}

static inline void vectors_apply(const cJSON *params, struct strategy_choice *choice) {
    int applied = 0;
    for (size_t i = 0; i < STRATEGY_MAX_PARAMS && choice->schema->params[i].name; i++) {
        const char *name = choice->schema->params[i].name;
        applied += json_get(params, name) != NULL;
        choice->values[i] = json_number(params, name, choice->values[i]);
    }
    assert_int_equal(applied, cJSON_GetArraySize(params));
}

#endif
