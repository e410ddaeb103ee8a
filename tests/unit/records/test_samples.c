#include "common/records/samples.h"
#include "common/util/text.h"
#include "tests/unit/unit.h"

/* A double of a file whose values count up from a copy's offset. */
struct counting_source {
    struct series_source source;
    int reads;
    bool damaged;
};

static bool count_up(const struct series_copy *copy, double *values, size_t count) {
    struct counting_source *self = (struct counting_source *)copy->source;
    self->reads++;
    for (size_t i = 0; i < count; i++)
        values[i] = (double)copy->offset + (double)i;
    return !self->damaged;
}

static struct counting_source new_source(void) {
    static char path[] = "double";
    return (struct counting_source){.source = {count_up, .path = path}};
}

/* Its samples are first, first + 1, ... first + 110, of which ten are warm-up. */
static struct point *stored_point(struct counting_source *file, int first) {
    struct point *point = record_new(&point_type);
    record_set_textf(&point->id, "from %d", first);
    point->kept_first = 10;
    point->samples.count = 111;
    point->samples.copies[SERIES_IN_FILE] = (struct series_copy){&file->source, .offset = first};
    return point;
}

UNIT_TEST(a_summary_answers_without_the_samples) {
    struct counting_source file = new_source();
    struct point *point = stored_point(&file, 0);
    samples_summarize(point);
    assert_true(fabs(point_sampling_ms(point) - 110 * 111 / 2.0) < 1e-6);
    assert_true(samples_at(point, 31) == 31);
    assert_int_equal(samples_overruns(point, 110), 0);
    assert_int_equal(file.reads, 1);
    assert_true(samples_at(point, 100) == 100);
    record_free(&point_type, point);
}

UNIT_TEST(overruns_are_counted_once_for_each_budget) {
    struct counting_source file = new_source();
    struct point *point = stored_point(&file, 0);
    assert_int_equal(samples_overruns(point, 100), 10);
    assert_int_equal(samples_overruns(point, 100), 10);
    assert_true(point_sampling_ms(point) > 0);
    assert_int_equal(file.reads, 1);
    assert_int_equal(samples_overruns(point, 5), 101);
    file.damaged = true;
    assert_int_equal(samples_overruns(point, 109), 101);
    assert_true(file.source.failed);
    record_free(&point_type, point);
}

UNIT_TEST(visits_are_pooled_again_only_if_they_are_others) {
    struct counting_source file = new_source();
    struct point *a = stored_point(&file, 0), *b = stored_point(&file, 20),
                 *last = stored_point(&file, 40);
    double p50, p99;
    for (int i = 0; i < 2; i++) {
        assert_true(samples_pool((const struct point *[]){a, last}, 2, &p50, &p99));
        assert_true(p50 == 80);
        assert_int_equal(file.reads, 2);
    }
    assert_true(samples_pool((const struct point *[]){b, last}, 2, &p50, &p99));
    assert_true(p50 == 90);
    record_free(&point_type, last);
    record_free(&point_type, b);
    record_free(&point_type, a);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_summary_answers_without_the_samples),
        cmocka_unit_test(overruns_are_counted_once_for_each_budget),
        cmocka_unit_test(visits_are_pooled_again_only_if_they_are_others),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
