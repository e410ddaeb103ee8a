#include "coordinator/compare/compare.h"
#include "tests/bench/health/simulated_fleet.h"
#include "tests/unit/unit.h"

enum {
    CARDS = 5
};

/* Cards with those canary latencies, and a curve that one of them measured. */
static struct compare_input side(const double canary_ms[CARDS], int card, double throughput) {
    struct compare_input input = {0};
    for (int rank = 0; rank < CARDS; rank++)
        fleet_add_canary(&input.results, fleet_add_device(&input.results, "run", rank), 0,
                         canary_ms[rank]);
    fleet_add_canary(&input.results, input.results.devices.at[card], 1, 1000 / throughput)
        ->throughput = throughput;
    struct curve *curve = input.results.curves.at[CARDS];
    curve->kind = CURVE_SWEEP;
    record_set_text(&curve->device, "");
    current_curves(&input.results, &input.curves);
    return input;
}

/* The throughput falls by 7%, from the first card to the given one. */
static void assert_change(const double canary_ms[CARDS], int card, enum compare_verdict verdict,
                          const char *note) {
    struct compare_input inputs[SIDE_COUNT] = {side(canary_ms, 0, 100), side(canary_ms, card, 93)};
    struct comparison comparison;
    compare_make(inputs, &(struct compare_settings){0.05, 0.01}, &comparison);
    assert_int_equal(comparison.changes.at[0].verdict, verdict);
    assert_string_equal(comparison.changes.at[0].note.data, note);
    compare_free(&comparison);
    for (size_t i = 0; i < SIDE_COUNT; i++) {
        free(inputs[i].curves.at);
        results_free(&inputs[i].results);
    }
}

UNIT_TEST(the_canaries_say_how_much_cards_differ) {
    const double alike[] = {1, 1, 1, 1, 1}, scattered[] = {0.96, 0.98, 1, 1.02, 1.04};
    assert_change(alike, 4, COMPARE_SLOWER, "");
    assert_change(scattered, 4, COMPARE_SAME, "within the noise");
    assert_change(scattered, 0, COMPARE_SLOWER, "");
}

UNIT_TEST(a_slow_card_is_named_and_is_no_part_of_the_spread) {
    const double one_slow[] = {1, 1, 1, 1, 1.3};
    assert_change(one_slow, 4, COMPARE_SLOWER, "it ran on the slow device GPU-4");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_canaries_say_how_much_cards_differ),
        cmocka_unit_test(a_slow_card_is_named_and_is_no_part_of_the_spread),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
