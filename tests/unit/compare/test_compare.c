#include "coordinator/compare/compare.h"
#include "tests/unit/unit.h"

enum {
    DEVICES = 5
};

static void *add_record(struct results *results, const struct record_type *type, const char *id) {
    void *record = record_new(type);
    record_set_text(record, id);
    return results_put(results, type, record);
}

/* Devices with these slowdowns, and a curve of one point that one of them measured. */
static struct compare_input side(const double slowdowns[DEVICES], int measurer, double throughput) {
    struct compare_input input = {0};
    for (int i = 0; i < DEVICES; i++) {
        char *name = text_format("GPU-%d", i);
        struct device *device = add_record(&input.results, &device_type, name);
        record_set_text(&device->device, name);
        vec_push(&input.devices, (struct compare_device){device, slowdowns[i], slowdowns[i] > 1.1});
        free(name);
    }
    struct curve *curve = add_record(&input.results, &curve_type, "curve");
    curve->kind = CURVE_SWEEP;
    struct point *point = record_new(&point_type);
    record_set_text(&point->id, "point");
    record_set_text(&point->curve, curve->id);
    record_set_textf(&point->device, "GPU-%d", measurer);
    point->batch = 1;
    point->samples_kept = 20;
    point->mean_ms = 1000 / throughput;
    point->throughput = point->interval_low = point->interval_high = throughput;
    results_put(&input.results, &point_type, point);
    current_curves(&input.results, &input.curves);
    return input;
}

/* The throughput falls by 7%, from the first device to the given one. */
static void assert_change(const double slowdowns[DEVICES], int measurer,
                          enum compare_verdict verdict, const char *note) {
    struct compare_input inputs[SIDE_COUNT] = {side(slowdowns, 0, 100),
                                               side(slowdowns, measurer, 93)};
    struct comparison comparison;
    compare_make(inputs, &(struct compare_settings){0.05, 0.01}, &comparison);
    const struct change *change = comparison.changes.at;
    assert_int_equal(change->verdict, verdict);
    assert_string_equal(change->note.length ? change->note.data : "", note);
    compare_free(&comparison);
    for (size_t i = 0; i < SIDE_COUNT; i++) {
        free(inputs[i].curves.at);
        free(inputs[i].devices.at);
        results_free(&inputs[i].results);
    }
}

UNIT_TEST(the_spread_between_devices_widens_the_noise) {
    const double alike[] = {1, 1, 1, 1, 1}, scattered[] = {0.96, 0.98, 1, 1.02, 1.04};
    assert_change(alike, 4, COMPARE_SLOWER, "");
    assert_change(scattered, 4, COMPARE_SAME, "within the noise");
    assert_change(scattered, 0, COMPARE_SLOWER, "");
}

UNIT_TEST(a_slow_device_is_named_and_is_no_part_of_the_spread) {
    const double one_slow[] = {1, 1, 1, 1, 1.3};
    assert_change(one_slow, 4, COMPARE_SLOWER, "it ran on the slow device GPU-4");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_spread_between_devices_widens_the_noise),
        cmocka_unit_test(a_slow_device_is_named_and_is_no_part_of_the_spread),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
