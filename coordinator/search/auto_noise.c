#include "coordinator/search/auto_noise.h"

#include <math.h>

#include "common/records/stats.h"

enum {
    /* The warm-up is fitted to this many settled points, among this many latest ones. */
    RECENT_POINTS = 5,
    OLDEST_POINT = 32,
    /* Earlier points count for no more samples than this, so the noise may change with size. */
    NOISE_SAMPLES = 40
};

/* The floor tells "no noise" from 0, which is "not known". The cap is for comparing sizes. */
#define MIN_NOISE 1e-6
#define MAX_NOISE 0.08
/* A call is cold if it is slower than the mean by this share, plus this share of the noise. */
#define COLD_EXCESS 0.005
#define COLD_NOISE 1.0
/* The end of a decay is lost in the noise, so the warm-up is made longer than it looks. */
#define WARMUP_STRETCH 1.5

void noise_model_add(struct noise_model *model, const struct point *point) {
    double noise = point->stdev_ms / point->mean_ms;
    double weight = fmin(point->samples_kept - 1.0, NOISE_SAMPLES);
    if (weight <= 0 || !isfinite(noise))
        return;
    double earlier = model->samples, known = model->goal.noise;
    double variance = (earlier * known * known + weight * noise * noise) / (earlier + weight);
    model->goal.noise = fmax(sqrt(variance), MIN_NOISE);
    model->noise = fmin(model->goal.noise, MAX_NOISE);
    model->samples = fmin(earlier + weight, NOISE_SAMPLES);
}

/* The usual time of a point's call at this index over its mean; 0 if no point has that many. The
 * lower median ignores a spike, and the slow start that only a probe's first point has. */
static double slowdown_at(const struct point *const *recent, size_t count, size_t place) {
    double ratios[RECENT_POINTS];
    size_t found = 0;
    for (size_t i = 0; i < count; i++)
        if (place < recent[i]->samples.count)
            ratios[found++] = recent[i]->samples.at[place] / recent[i]->mean_ms;
    return found ? stats_lower_median(ratios, found) : 0;
}

void noise_model_fit_warmup(struct noise_model *model, const struct points *points) {
    struct goal *goal = &model->goal;
    const struct point *recent[RECENT_POINTS];
    size_t count = 0, oldest = points->count > OLDEST_POINT ? points->count - OLDEST_POINT : 0;
    for (size_t i = points->count; i-- > oldest && count < RECENT_POINTS;)
        if (!(points->at[i]->flags & FLAG_UNSETTLED))
            recent[count++] = points->at[i];
    /* If no recent point finished its warm-up, the earlier estimate stays. */
    if (!count)
        return;
    size_t cold = 0;
    while (slowdown_at(recent, count, cold) > 1 + COLD_EXCESS + COLD_NOISE * goal->noise)
        cold++;
    goal->warmup = floor(cold * WARMUP_STRETCH);
    for (size_t i = 0; i < GOAL_COLD_SAMPLES; i++)
        goal->warmup_profile[i] = i < goal->warmup ? slowdown_at(recent, count, i) : 0;
}
