#include "common/records/dtype.h"
#include "common/util/text.h"
#include "coordinator/analysis/finalize.h"
#include "coordinator/analysis/outputs.h"
#include "tests/unit/unit.h"

enum {
    VALUES = 16
};

static struct curve *add_curve(struct results *results, const char *backend, const char *dtype) {
    struct curve *curve = record_new(&curve_type);
    record_set_textf(&curve->id, "curve%zu", results->curves.count);
    record_set_text(&curve->model, "m");
    record_set_text(&curve->backend, backend);
    record_set_text(&curve->dtype, dtype);
    curve->backend_order = (int64_t)results->curves.count;
    curve->gpus = curve->check_outputs = 1;
    curve->status = CURVE_COMPLETE;
    return results_put(results, &curve_type, curve);
}

/* The outputs have a root mean square of about 1. The first should be 0, but is `error`. */
static struct point *add_point(struct results *results, const struct curve *curve, int64_t batch,
                               double error) {
    struct point *point = record_new(&point_type);
    record_set_textf(&point->id, "point%zu", results->points.count);
    record_set_text(&point->curve, curve->id);
    point->batch = batch;
    point->mean_ms = 1;
    point->throughput = 1000.0 * batch;
    for (size_t i = 0; i < VALUES; i++) {
        vec_push(&point->output_first, i ? 1 : error);
        if (batch > 1)
            vec_push(&point->output_last, -1);
    }
    return results_put(results, &point_type, point);
}

UNIT_TEST(a_size_that_goes_wrong_is_never_recommended) {
    struct results results = {0};
    struct curve *curve = add_curve(&results, "a", "fp32");
    struct point *late = add_point(&results, curve, 8, 0.5);
    struct outputs_watch *watch = NULL;
    outputs_check_alone(curve, &watch);
    outputs_watch_free(&watch);
    assert_int_equal(late->status, POINT_OK);
    add_point(&results, curve, 4, 1e-5);
    add_point(&results, curve, 1, 0);
    for (int pass = 0; pass < 2; pass++) {
        finalize_results(&results);
        assert_int_equal(late->status, POINT_WRONG);
        assert_near(late->discrepancy, 0.5, 0);
        assert_contains(late->message,
                        "first item's output differs from that of a fp32 at batch 1 by 0.5 (limit "
                        "0.000968); if that is expected, raise `tolerance`");
        assert_int_equal(curve->best_batch, 4);
        assert_int_equal(curve->recommended_batch, 4);
        assert_int_equal(curve->max_batch, 8);
    }
    results_free(&results);
}

UNIT_TEST(wrong_is_cleared_when_a_smaller_size_arrives) {
    struct results results = {0};
    struct curve *curve = add_curve(&results, "a", "fp32");
    struct point *odd = add_point(&results, curve, 2, 1), *good = add_point(&results, curve, 4, 0);
    good->status = POINT_UNSTABLE;
    struct outputs_watch *watch = NULL;
    outputs_check_alone(curve, &watch);
    assert_int_equal(good->status, POINT_WRONG);
    add_point(&results, curve, 1, 0);
    outputs_check_alone(curve, &watch);
    outputs_watch_free(&watch);
    assert_int_equal(good->status, POINT_UNSTABLE);
    assert_string_equal(good->message, "");
    assert_int_equal(odd->status, POINT_WRONG);
    results_free(&results);
}

UNIT_TEST(checks_the_last_item_the_length_and_finiteness) {
    struct results results = {0};
    struct curve *curve = add_curve(&results, "a", "");
    struct point *infinite = add_point(&results, curve, 1, NAN),
                 *good = add_point(&results, curve, 2, 0);
    struct point *last = add_point(&results, curve, 4, 0), *cut = add_point(&results, curve, 8, 0);
    last->output_last.at[3] = 0;
    cut->output_first.count--;
    finalize_results(&results);
    assert_contains(infinite->message, "not finite");
    assert_int_equal(good->status, POINT_OK);
    assert_contains(last->message, "last item's output differs from that of a at batch 2");
    assert_contains(cut->message, "15 values, not 16");
    results_free(&results);
}

UNIT_TEST(tolerances_fit_the_looser_precision_or_the_spec) {
    static const struct {
        const char *dtype;
        double atol, error;
        int64_t check_outputs, status;
    } cases[] = {
        {"fp32", NAN, 5e-4, 1, POINT_OK}, {"fp32", NAN, 5e-3, 1, POINT_WRONG},
        {"fp16", NAN, 0.02, 1, POINT_OK}, {"fp16", NAN, 0.1, 1, POINT_WRONG},
        {"bf16", NAN, 0.1, 1, POINT_OK},  {"bf16", NAN, 0.5, 1, POINT_WRONG},
        {"fp32", 0.2, 0.1, 1, POINT_OK},  {"bf16", 0, 1e-9, 1, POINT_WRONG},
        {"fp4", NAN, 0.4, 1, POINT_OK},   {"fp4", NAN, 0.6, 1, POINT_WRONG},
        {"fp32", NAN, NAN, 0, POINT_OK},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct results results = {0};
        add_point(&results, add_curve(&results, "a", "fp32"), 1, 0);
        struct curve *curve = add_curve(&results, "b", cases[i].dtype);
        curve->atol = cases[i].atol;
        curve->check_outputs = cases[i].check_outputs;
        struct point *point = add_point(&results, curve, 1, cases[i].error);
        finalize_results(&results);
        assert_int_equal(point->status, cases[i].status);
        assert_int_equal(curve->status,
                         cases[i].status == POINT_OK ? CURVE_COMPLETE : CURVE_FAILED);
        results_free(&results);
    }
}

/* Gives each curve outputs of its own, and returns the one curve that stays complete. */
static size_t baseline_of(struct results *results) {
    for (size_t i = 0; i < results->curves.count; i++)
        if (!results->curves.at[i]->points.count)
            add_point(results, results->curves.at[i], 1, 10.0 * (double)i);
    finalize_results(results);
    size_t complete = 0, baseline = 0;
    for (size_t i = 0; i < results->curves.count; i++) {
        if (results->curves.at[i]->best_batch) {
            complete++;
            baseline = i;
        }
    }
    assert_int_equal(complete, 1);
    return baseline;
}

UNIT_TEST(finds_the_baseline) {
    struct results results = {0};
    add_curve(&results, "first", "fp32");
    add_curve(&results, "second", "fp32");
    assert_int_equal(baseline_of(&results), 0);
    add_curve(&results, "torch-compile", "bf16");
    assert_int_equal(baseline_of(&results), 2);
    add_curve(&results, "torch-compile", "fp32")->gpus = 2;
    assert_int_equal(baseline_of(&results), 3);
    add_curve(&results, "torch-compile", "fp32");
    assert_int_equal(baseline_of(&results), 4);
    for (size_t i = 0; i < results.curves.count; i++)
        record_set_text(&results.curves.at[i]->baseline, "second");
    assert_int_equal(baseline_of(&results), 1);
    results.curves.at[1]->points.at[0]->output_first.at[0] = NAN;
    results.curves.at[1]->check_key = 0; /* stored outputs never change otherwise */
    assert_int_equal(baseline_of(&results), 4);
    results_free(&results);
}

/* Of two curves of one backend whose outputs disagree, whether the first stays right. */
static bool first_is_the_reference(const char *first, const char *second) {
    bool verdicts[2];
    for (size_t swapped = 0; swapped < 2; swapped++) {
        struct results results = {0};
        for (size_t i = 0; i < 2; i++) {
            struct curve *curve = add_curve(&results, "a", i == swapped ? first : second);
            curve->backend_order = 0;
            curve->planned = 1.0 + (double)i;
        }
        verdicts[swapped] = baseline_of(&results) == swapped;
        results_free(&results);
    }
    assert_int_equal(verdicts[0], verdicts[1]);
    return verdicts[0];
}

UNIT_TEST(the_more_precise_curve_is_the_reference_in_either_order) {
    static const char *const descending[] = {"fp64", "fp32", "tf32", "fp16", "bf16",
                                             "fp8",  "int8", "fp4",  "int4", "mystery"};
    size_t accepted = 0;
    while (dtype_names[accepted])
        accepted++;
    assert_int_equal(accepted, COUNT_OF(descending) - 1);
    for (size_t i = 0; i < COUNT_OF(descending); i++)
        for (size_t j = i + 1; j < COUNT_OF(descending); j++)
            if (!first_is_the_reference(descending[i], descending[j]))
                fail_msg("%s is the reference for %s", descending[j], descending[i]);
    static const char *const reported[][2] = {
        {"bf16", "uint8"}, {"uint8", "uint4"}, {"bf16", "fp8_e4m3"}, {"fp8_e4m3", "int4"},
        {"", "fp16"},      {"fp64", ""},       {"", "mystery"}};
    for (size_t i = 0; i < COUNT_OF(reported); i++)
        assert_true(first_is_the_reference(reported[i][0], reported[i][1]));
}

UNIT_TEST(an_unknown_reported_dtype_counts_as_the_one_asked_for) {
    struct results results = {0};
    add_point(&results, add_curve(&results, "a", "fp32"), 1, 0);
    struct curve *asked = add_curve(&results, "a", "nvfp4"),
                 *unasked = add_curve(&results, "a", "nvfp4");
    record_set_text(&asked->variant, "{\"dtype\":\"fp4\"}");
    add_point(&results, asked, 1, 0.3);
    add_point(&results, unasked, 1, 0.3);
    finalize_results(&results);
    assert_int_equal(asked->status, CURVE_COMPLETE);
    assert_int_equal(unasked->status, CURVE_FAILED);
    results_free(&results);
}

UNIT_TEST(other_computations_are_not_compared) {
    struct results results = {0};
    add_curve(&results, "a", "");
    record_set_text(&add_curve(&results, "a", "")->content, "other weights");
    record_set_text(&add_curve(&results, "a", "")->variant, "{\"dims\":{\"n\":2}}");
    record_set_text(&add_curve(&results, "a", "")->settings, "{\"bmm\":{\"m\":2}}");
    record_set_text(&add_curve(&results, "a", "")->device_class, "another class");
    for (int gang = 0; gang < 2; gang++)
        record_set_text(&add_curve(&results, "nccl", "")->settings, "{\"allreduce\":{}}");
    for (size_t i = 0; i < results.curves.count; i++)
        add_point(&results, results.curves.at[i], 1, (double)i);
    finalize_results(&results);
    for (size_t i = 0; i < results.points.count; i++)
        assert_int_equal(results.points.at[i]->status, POINT_OK);
    results_free(&results);
}

UNIT_TEST(a_partial_curve_stays_partial_and_surplus_never_counts) {
    struct results results = {0};
    struct curve *partial = add_curve(&results, "a", ""), *finished = add_curve(&results, "b", "");
    partial->status = CURVE_PARTIAL;
    add_point(&results, partial, 1, 7)->role = ROLE_SURPLUS;
    add_point(&results, partial, 2, 0);
    add_point(&results, finished, 1, 0)->role = ROLE_SURPLUS;
    finalize_results(&results);
    assert_int_equal(partial->status, CURVE_PARTIAL);
    assert_int_equal(partial->best_batch, 2);
    assert_int_equal(finished->status, CURVE_FAILED);
    results_free(&results);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_size_that_goes_wrong_is_never_recommended),
        cmocka_unit_test(wrong_is_cleared_when_a_smaller_size_arrives),
        cmocka_unit_test(checks_the_last_item_the_length_and_finiteness),
        cmocka_unit_test(tolerances_fit_the_looser_precision_or_the_spec),
        cmocka_unit_test(finds_the_baseline),
        cmocka_unit_test(the_more_precise_curve_is_the_reference_in_either_order),
        cmocka_unit_test(an_unknown_reported_dtype_counts_as_the_one_asked_for),
        cmocka_unit_test(other_computations_are_not_compared),
        cmocka_unit_test(a_partial_curve_stays_partial_and_surplus_never_counts),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
