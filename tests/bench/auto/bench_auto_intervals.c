/* How often a point's 95% interval holds the true throughput, under noise that is independent or
 * correlated from one sample to the next. */
#include <stdio.h>

#include "tests/doubles/model/coverage.h"

enum {
    SWEEPS = 500
};

/* The mean coverage over the range of noise. */
static double cover(const char *measure, const char *search, double correlation) {
    static const double noises[] = {0.003, 0.01, 0.03, 0.06};
    double sum = 0;
    const size_t count = COUNT_OF(noises);
    for (size_t i = 0; i < count; i++) {
        struct model model = {.base_ms = 10, .knee = 4, .sharpness = 2, .seed = i};
        model.noise = noises[i];
        model.correlation = correlation;
        struct coverage coverage = coverage_of(model, measure, search, SWEEPS);
        fprintf(stderr, "%s + %s, correlation %.1f, noise %.1f%%: covers %.1f%% with +-%.2f%%\n",
                measure, search, correlation, 100 * noises[i], 100 * coverage.share,
                100 * coverage.half_width);
        sum += coverage.share;
    }
    return sum / count;
}

int main(void) {
    static const char *const pairs[][2] = {
        {"auto", "auto"}, {"auto", "all"}, {"num_steps", "all"}, {"stable_window", "all"}};
    static const double correlations[] = {0, 0.5, 0.8};
    for (size_t i = 0; i < COUNT_OF(pairs); i++)
        for (size_t j = 0; j < COUNT_OF(correlations); j++) {
            double share = cover(pairs[i][0], pairs[i][1], correlations[j]);
            printf("intervals: coverage with %s + %s, correlation %.1f\t%.1f%%\t95%% or more\t%s\n",
                   pairs[i][0], pairs[i][1], correlations[j], 100 * share,
                   share >= 0.95 ? "met" : "missed");
        }
    return 0;
}
