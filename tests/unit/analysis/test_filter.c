#include "coordinator/analysis/filter.h"
#include "tests/unit/unit.h"

static const char *const columns[] = {"model", "backend", "gpus"};

static bool make(const char *in, const char *out, struct filter *filter, struct error *error) {
    return (!in || filter_add(filter, FILTER_IN, in, error)) &&
           (!out || filter_add(filter, FILTER_OUT, out, error)) &&
           filter_bind(filter, columns, COUNT_OF(columns), error);
}

static bool keeps(const char *in, const char *out, const char *model, const char *backend,
                  const char *gpus) {
    struct filter filter = {0};
    struct error error = {0};
    if (!make(in, out, &filter, &error))
        fail_msg("%s", error.message);
    bool kept = filter_keeps(&filter, (const char *[]){model, backend, gpus});
    filter_free(&filter);
    return kept;
}

static void assert_refused(const char *in, const char *part) {
    struct filter filter = {0};
    struct error error = {0};
    assert_false(make(in, NULL, &filter, &error));
    assert_contains(error.message, part);
    filter_free(&filter);
}

UNIT_TEST(in_needs_every_clause_and_out_any) {
    assert_true(keeps(NULL, NULL, "a", "x", "1"));
    assert_true(keeps("model:a;b/backend:x", NULL, "b", "x", "1"));
    assert_false(keeps("model:a;b/backend:x", NULL, "b", "y", "1"));
    assert_false(keeps("model:a;b", "backend:y/gpus:2", "a", "x", "2"));
    assert_true(keeps("model:a;b", "backend:y/gpus:2", "a", "x", "1"));
}

UNIT_TEST(values_match_exactly) {
    assert_false(keeps("model:bert", NULL, "bert-large", "x", "1"));
    assert_false(keeps("model:bert", NULL, "Bert", "x", "1"));
    assert_false(keeps("model:1.1", NULL, "1.10", "x", "1"));
    assert_true(keeps("Model: bert ; gpt /gpus:8/", NULL, "bert", "x", "8.0"));
    assert_true(keeps("backend:-", NULL, "bert", "", "1"));
}

UNIT_TEST(values_hold_slashes_and_colons) {
    assert_true(keeps("model:org/bert;org/gpt/backend:cuda:0", NULL, "org/gpt", "cuda:0", "1"));
    assert_true(keeps("model:org\\/bert:v2", NULL, "org/bert:v2", "x", "1"));
    assert_true(keeps("model:org/bert\\:v2", NULL, "org/bert:v2", "x", "1"));
    assert_true(keeps("model:a\\;b\\c", NULL, "a;b\\c", "x", "1"));
}

UNIT_TEST(mistakes_are_named) {
    assert_refused("backed:x", "unknown column \"backed\"; did you mean \"backend\"?");
    assert_refused("model:org/albert:v2", "the columns are model, backend, gpus; write \\/");
    assert_refused("model=bert", "write it as COLUMN:VALUE");
    assert_refused("model:/gpus:1", "\"model\" has no value");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(in_needs_every_clause_and_out_any),
        cmocka_unit_test(values_match_exactly),
        cmocka_unit_test(values_hold_slashes_and_colons),
        cmocka_unit_test(mistakes_are_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
