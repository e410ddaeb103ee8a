/* The simulated queue against the M/D/1 and M/M/1 formulas: the rate at which the p99 reaches the
 * bound. The commands' seed is one draw of the simulation's error, so others are tried too. */
#include <stdio.h>

#include "tests/bench/capacity/queues.h"

enum {
    SEEDS = 10,
    BOUNDS = 8
};

static const struct {
    const char *name;
    enum spread spread;
    double bounds[BOUNDS]; /* in service times */
} queues[] = {
    {"M/D/1", CONSTANT, {1.2, 1.5, 2, 3, 4, 6, 10, 20}},
    {"M/M/1", EXPONENTIAL, {5.5, 6, 7, 10, 15, 25, 50, 100}},
};

int main(void) {
    for (size_t i = 0; i < COUNT_OF(queues); i++) {
        double worst = 0, worst_of_all = 0;
        for (int seed = 0; seed < SEEDS; seed++) {
            struct traffic traffic;
            traffic_make(NULL, (uint16_t)seed, &traffic);
            fprintf(stderr, "%s, seed %d:", queues[i].name, seed);
            for (size_t j = 0; j < BOUNDS; j++) {
                double miss =
                    rate_over_formula(&traffic, queues[i].spread, queues[i].bounds[j]) - 1;
                fprintf(stderr, " %+.2f%%", 100 * miss);
                worst_of_all = isnan(miss) ? INFINITY : fmax(worst_of_all, fabs(miss));
            }
            fputc('\n', stderr);
            worst = seed ? worst : worst_of_all;
            traffic_free(&traffic);
        }
        printf("capacity against %s: error of the rate, worst of %d bounds\t%.1f%% (%.1f%% over %d "
               "seeds)\twithin 2%%\t%s\n",
               queues[i].name, BOUNDS, 100 * worst, 100 * worst_of_all, SEEDS,
               worst <= 0.02 ? "met" : "missed");
    }
    return 0;
}
