#include "coordinator/search/auto_warmup.h"

#include <math.h>

#include "common/records/noise.h"
#include "common/records/stats.h"

enum {
    RECENT_POINTS = 5 /* enough for a median that ignores two spikes */
};

/* The end of a decay is lost in the noise, so the warm-up is made longer than it looks. */
#define WARMUP_STRETCH 1.5

/* The usual time of a point's call at this index over its mean; 0 if no point has that many. The
 * lower median ignores a spike, and the slow start that only a probe's first point has. */
static double slowdown_at(const struct point *const *recent, size_t count, size_t place) {
    double ratios[RECENT_POINTS];
    size_t found = 0;
    for (size_t i = 0; i < count; i++)
        if (place < recent[i]->samples.count)
            ratios[found++] = samples_at(recent[i], place) / recent[i]->mean_ms;
    return found ? stats_lower_median(ratios, found) : 0;
}

struct goal auto_warmup_goal(const struct points *points, double noise) {
    struct goal goal = {.noise = noise};
    const struct point *recent[RECENT_POINTS];
    size_t count = 0, cold = 0;
    for (size_t i = points->count; i-- > 0 && count < RECENT_POINTS;)
        if (!(points->at[i]->flags & FLAG_UNSETTLED))
            recent[count++] = points->at[i];
    while (slowdown_at(recent, count, cold) > 1 + NOISE_NEGLIGIBLE + noise)
        cold++;
    goal.warmup = floor(cold * WARMUP_STRETCH);
    for (size_t i = 0; i < GOAL_COLD_SAMPLES && i < goal.warmup; i++)
        goal.warmup_profile[i] = slowdown_at(recent, count, i);
    return goal;
}
