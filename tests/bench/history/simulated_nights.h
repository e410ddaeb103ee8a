/* Made-up levels of a curve, drawn at random night by night, for judging `history`. */
#ifndef BATCHSWEEP_TESTS_SIMULATED_NIGHTS_H
#define BATCHSWEEP_TESTS_SIMULATED_NIGHTS_H

#include <math.h>

#include "common/util/memory.h"
#include "coordinator/history/trend.h"

#define SIMULATED_THRESHOLD 0.03 /* the command's default */

/* Nights count from 0. */
struct nights_plan {
    int nights;
    double noise;       /* the standard deviation of the level's logarithm */
    double step, drift; /* relative, from night `start` on; the drift is for each night */
    int start;
    int end;            /* from this night on the step is undone, or the drift stops; 0 for never */
    double bad_share;   /* of the nights, each of which is 10% to 50% slower */
    double other_share; /* of the nights, which run on a host that is 10% slower */
    double missing_share;
    bool heavy_tails;   /* the noise is Student's t with 3 degrees of freedom */
    double correlation; /* of one night's noise with the next's */
};

/* Shares of the curves. */
struct nights_rates {
    double slower, faster;
    double
        on_the_night; /* flagged, with `since` on the first night from `start` that has a level */
    double within_three; /* flagged, with `since` at most three nights from that */
    double in_range;     /* flagged, with that night in the range that is given for `since` */
    double right_kind;   /* flagged, as a step or a drift as planned */
};

static inline double nights_normal(unsigned short seed[3]) {
    return sqrt(-2 * log(1 - erand48(seed))) * cos(2 * M_PI * erand48(seed));
}

static inline double nights_true_level(const struct nights_plan *plan, int night) {
    bool ended = plan->end && night >= plan->end;
    if (night < plan->start)
        return 1000;
    return 1000 * (ended ? 1 : 1 + plan->step) *
           pow(1 + plan->drift, (ended ? plan->end : night + 1) - plan->start);
}

static inline void nights_draw(const struct nights_plan *plan, struct trend_night *nights,
                               unsigned short seed[3]) {
    double normal = nights_normal(seed);
    for (int i = 0; i < plan->nights; i++) {
        normal =
            plan->correlation * normal + sqrt(1 - pow(plan->correlation, 2)) * nights_normal(seed);
        double chi_square = 0;
        for (int j = 0; plan->heavy_tails && j < 3; j++)
            chi_square += pow(nights_normal(seed), 2);
        double noise = plan->noise * normal / (plan->heavy_tails ? sqrt(chi_square) : 1);
        double level = nights_true_level(plan, i) * exp(noise);
        level *= erand48(seed) < plan->bad_share ? 0.9 - 0.4 * erand48(seed) : 1;
        level *= erand48(seed) < plan->other_share ? 0.9 : 1;
        nights[i].time = 86400.0 * i + 3600 * erand48(seed);
        nights[i].level = erand48(seed) < plan->missing_share ? NAN : level;
    }
}

static inline struct nights_rates nights_simulate(struct nights_plan plan, int curves) {
    unsigned short seed[3] = {(unsigned short)plan.nights, (unsigned short)plan.start, 17};
    struct trend_night *nights = memory_new((size_t)plan.nights, sizeof *nights);
    struct nights_rates rates = {0};
    for (int i = 0; i < curves; i++) {
        nights_draw(&plan, nights, seed);
        struct trend trend = trend_find(nights, (size_t)plan.nights, SIMULATED_THRESHOLD);
        if (trend.verdict == TREND_STEADY)
            continue;
        size_t start = 0;
        while (isnan(nights[start].level))
            start++;
        start = start < (size_t)plan.start ? (size_t)plan.start : start + 1;
        while (start + 1 < (size_t)plan.nights && isnan(nights[start].level))
            start++;
        const struct trend_change *change = &trend.changes[trend.decisive];
        *(trend.verdict == TREND_SLOWER ? &rates.slower : &rates.faster) += 1.0 / curves;
        rates.on_the_night += (change->first == start) / (double)curves;
        rates.within_three += (labs((long)change->first - (long)start) <= 3) / (double)curves;
        rates.in_range += (change->after < start && start <= change->latest) / (double)curves;
        rates.right_kind += (change->is_drift == (plan.drift != 0)) / (double)curves;
    }
    free(nights);
    return rates;
}

#endif
