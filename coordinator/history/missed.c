#include "coordinator/history/missed.h"

#include <math.h>

#include "common/records/stats.h"

/* How many nights the curve would have had by then; INFINITY if it has no rhythm to tell by. */
static double nights_due(const struct curve_history *curve, double time) {
    VEC(double) gaps = {0};
    for (size_t i = 1; i < curve->nights.count; i++)
        vec_push(&gaps, curve->nights.at[i]->started - curve->nights.at[i - 1]->started);
    double usual = gaps.count ? stats_quantile(gaps.at, gaps.count, 0.5) : 0;
    free(gaps.at);
    return usual > 0 ? round((time - curve->latest->started) / usual) : INFINITY;
}

void missed_count(struct history *history) {
    VEC(double) recent = {0}; /* at[n] is the latest time from which some curve has n + 1 nights */
    for (size_t i = 0; i < history->curves.count; i++) {
        const struct curve_history *curve = history->curves.at[i];
        for (size_t n = 0; n < curve->nights.count; n++) {
            double started = curve->nights.at[curve->nights.count - 1 - n]->started;
            if (n == recent.count)
                vec_push(&recent, started);
            recent.at[n] = fmax(recent.at[n], started);
        }
    }
    for (size_t i = 0; i < history->curves.count; i++) {
        struct curve_history *curve = history->curves.at[i];
        size_t later = 0;
        while (later < recent.count && recent.at[later] > curve->latest->started)
            later++;
        double missed = later ? fmin((double)later, nights_due(curve, recent.at[0])) : 0;
        curve->missed = missed >= TREND_LASTING ? (size_t)missed : 0;
    }
    free(recent.at);
}
