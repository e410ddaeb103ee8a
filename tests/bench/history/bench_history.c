/* How often `history` finds a step or a drift, dates it right, and flags a steady curve. */
#include <stdio.h>

#include "tests/bench/history/simulated_nights.h"

enum {
    CURVES = 5000
};

struct scenario {
    const char *name;
    struct nights_plan plan;
    bool has_target;
};

static const struct scenario steady[] = {
    {"30 nights, 2% noise", {30, .noise = 0.02}, true},
    {"no noise", {30, .noise = 0}, true},
    {"1% noise", {30, .noise = 0.01}, true},
    {"5% noise", {30, .noise = 0.05}, true},
    {"6 nights", {6, .noise = 0.02}, true},
    {"10 nights", {10, .noise = 0.02}, true},
    {"100 nights", {100, .noise = 0.02}, true},
    {"a third of the nights missing", {30, 0.02, .missing_share = 0.33}, true},
    {"heavy tails", {30, 0.02, .heavy_tails = true}, true},
    {"5% bad nights", {30, 0.02, .bad_share = 0.05}, true},
    {"10% bad nights", {30, 0.02, .bad_share = 0.1}, true},
    {"a 10% step, undone after 10 nights", {30, 0.02, -0.1, .start = 10, .end = 20}, true},
    {"a 10% step, undone 5 nights ago", {30, 0.02, -0.1, .start = 10, .end = 25}, true},
    {"a 10% step, undone 3 nights ago", {30, 0.02, -0.1, .start = 10, .end = 27}, false},
    {"20% bad nights", {30, 0.02, .bad_share = 0.2}, false},
    {"30% of the nights on a slower host", {30, 0.01, .other_share = 0.3}, false},
    {"nights with a correlation of 0.5", {30, 0.02, .correlation = 0.5}, false},
};

static const struct scenario changed[] = {
    {"a 10% step on night 16 of 30, 2% noise", {30, 0.02, -0.1, .start = 15}, true},
    {"a 10% step up", {30, 0.02, 0.1, .start = 15}, true},
    {"a step on night 4", {30, 0.02, -0.1, .start = 3}, false},
    {"a step on night 6", {30, 0.02, -0.1, .start = 5}, true},
    {"a step on night 26", {30, 0.02, -0.1, .start = 25}, true},
    {"a step on night 28", {30, 0.02, -0.1, .start = 27}, false},
    {"a step, no noise", {30, 0, -0.1, .start = 15}, true},
    {"a step, 1% noise", {30, 0.01, -0.1, .start = 15}, true},
    {"a step, 5% noise", {30, 0.05, -0.1, .start = 15}, false},
    {"a 5% step", {30, 0.02, -0.05, .start = 15}, false},
    {"a step in 6 nights", {6, 0.02, -0.1, .start = 3}, false},
    {"a step in 10 nights", {10, 0.02, -0.1, .start = 5}, false},
    {"a step in 14 nights", {14, 0.02, -0.1, .start = 7}, false},
    {"a step, a third missing", {30, 0.02, -0.1, .start = 15, .missing_share = 0.33}, false},
    {"a step, heavy tails", {30, 0.02, -0.1, .start = 15, .heavy_tails = true}, true},
    {"a step, 5% bad nights", {30, 0.02, -0.1, .start = 15, .bad_share = 0.05}, false},
    {"a drift of 1% a night from night 2", {30, 0.02, .drift = -0.01, .start = 1}, true},
    {"a drift from night 16", {30, 0.02, .drift = -0.01, .start = 15}, true},
    {"a drift from night 21", {30, 0.02, .drift = -0.01, .start = 20}, false},
    {"a drift on nights 6 to 20", {30, 0.02, .drift = -0.01, .start = 5, .end = 20}, true},
    {"a drift, 5% noise", {30, 0.05, .drift = -0.01, .start = 1}, false},
    {"a drift, a third missing", {30, 0.02, 0, -0.01, .start = 1, .missing_share = 0.33}, true},
    {"a drift, 5% bad nights", {30, 0.02, 0, -0.01, .start = 1, .bad_share = 0.05}, true},
};

static void print_row(const char *what, const struct scenario *scenario, double rate,
                      const char *target, bool met) {
    printf("history, %s (simulated): %s\t%.2f%%\t%s\t%s\n", what, scenario->name, 100 * rate,
           scenario->has_target ? target : "",
           !scenario->has_target ? "" : (met ? "met" : "missed"));
}

int main(void) {
    for (size_t i = 0; i < COUNT_OF(steady); i++) {
        struct nights_rates rates = nights_simulate(steady[i].plan, CURVES);
        double flagged = rates.slower + rates.faster;
        print_row("steady curves flagged", &steady[i], flagged, "at most 1%", flagged <= 0.01);
    }
    for (size_t i = 0; i < COUNT_OF(changed); i++) {
        struct nights_rates rates = nights_simulate(changed[i].plan, CURVES);
        double found = changed[i].plan.step > 0 ? rates.faster : rates.slower;
        double percent = 100 / (rates.slower + rates.faster);
        print_row("found", &changed[i], found, "at least 99%", found >= 0.99);
        fprintf(stderr,
                "%s: `since` exact %.1f%%, within 3 nights %.1f%%, in its range %.1f%%; "
                "right kind %.1f%%\n",
                changed[i].name, percent * rates.on_the_night, percent * rates.within_three,
                percent * rates.in_range, percent * rates.right_kind);
    }
    return 0;
}
