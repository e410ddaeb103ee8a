#include "tests/doubles/model/model.h"
#include "tests/unit/vectors.h"
#include "worker/stop/stop.h"

static void check_case(const cJSON *vector) {
    struct strategy_choice choice =
        strategy_named(stop_schema_at, json_text(vector, "strategy", ""));
    vectors_apply(json_get(vector, "params"), &choice);
    struct point *point = record_new(&point_type);
    point->batch = 8;
    const cJSON *latency = json_get(vector, "latencies_ms")->child;
    for (size_t more; (more = stop_decide(&choice, &(struct goal){0}, point));) {
        for (; more > 0 && latency; more--, latency = latency->next) {
            vec_push(&point->samples, latency->valuedouble);
            vec_push(&point->device_samples, latency->valuedouble / 2);
        }
        assert_int_equal(more, 0);
    }
    const cJSON *expect = json_get(vector, "expect");
    bool stable = json_flag(expect, "stable", false);
    double mean_ms = json_number(expect, "mean_ms", NAN);
    assert_int_equal(point->samples_taken, json_integer(expect, "samples_taken", -1));
    assert_int_equal(point->kept_first, json_integer(expect, "kept_first", -1));
    assert_int_equal(point->samples_kept, json_integer(expect, "kept_count", -1));
    assert_int_equal(point->status, stable ? POINT_OK : POINT_UNSTABLE);
    assert_int_equal(point->flags, stable ? 0 : FLAG_UNSETTLED);
    assert_near(point->mean_ms, mean_ms, 1e-7 * mean_ms);
    assert_near(point->device_ms, mean_ms / 2, 1e-7 * mean_ms);
    assert_near(point->throughput * mean_ms, 8000, 1e-3);
    assert_true(point->interval_low > 0 && point->interval_low <= point->throughput);
    assert_true(isfinite(point->interval_high) && point->interval_high >= point->throughput);
    record_free(&point_type, point);
}

UNIT_TEST(agrees_with_the_reference) {
    cJSON *vectors = vectors_read(TESTS_DIR "/vectors/stop.json");
    const cJSON *vector;
    cJSON_ArrayForEach (vector, vectors)
        check_case(vector);
    cJSON_Delete(vectors);
}

UNIT_TEST(a_window_must_fit_in_max_samples) {
    struct strategy_choice choice = strategy_named(stop_schema_at, "stable_window");
    assert_null(choice.schema->check(choice.values));
    cJSON *params = cJSON_Parse("{\"max_samples\": 19}");
    vectors_apply(params, &choice);
    cJSON_Delete(params);
    assert_contains(choice.schema->check(choice.values), "window_size");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(agrees_with_the_reference),
        cmocka_unit_test(a_window_must_fit_in_max_samples),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
