/* What a curve's points show of the model's noise and warm-up. Small sizes show it cheaply, and
 * large ones then need only a sample or two. */
#include <math.h>

#include "common/records/stats.h"
#include "coordinator/search/auto.h"

enum {
    RECENT_POINTS = 5,
    OLDEST_POINT = 32,
    /* Earlier points count for no more samples than this, so the noise may change with size. */
    NOISE_SAMPLES = 40
};

/* Tells "known to be none" from "not known". */
#define MIN_NOISE 1e-6
#define MAX_NOISE 0.08
/* A call is cold if it is slower than the mean by this share, plus this share of the noise. */
#define COLD_EXCESS 0.005
#define COLD_NOISE 1.0
/* The end of a decay is lost in the noise, so the warm-up is made longer than it looks. */
#define WARMUP_STRETCH 1.5

bool auto_left_cold(const struct point *point) {
    return (point->flags & FLAG_UNSETTLED) && point->samples_kept == 1;
}

double auto_noise(const struct goal *habits) {
    return fmin(habits->noise, MAX_NOISE);
}

void auto_note_noise(struct survey *survey, const struct point *point) {
    double noise = point->stdev_ms / point->mean_ms;
    double weight = fmin(point->samples_kept - 1.0, NOISE_SAMPLES);
    if (weight <= 0 || !isfinite(noise))
        return;
    double earlier = survey->noise_samples, known = survey->habits.noise;
    double variance = (earlier * known * known + weight * noise * noise) / (earlier + weight);
    survey->habits.noise = fmax(sqrt(variance), MIN_NOISE);
    survey->noise_samples = fmin(earlier + weight, NOISE_SAMPLES);
}

/* How slow the call at this place usually is; 0 if no point got that far. The lower median passes
 * over a spike, and over a slow start that only a probe's first point has. */
static double slowdown_at(const struct point *const *recent, size_t count, size_t place) {
    double ratios[RECENT_POINTS];
    size_t found = 0;
    for (size_t i = 0; i < count; i++)
        if (place < recent[i]->samples.count)
            ratios[found++] = recent[i]->samples.at[place] / recent[i]->mean_ms;
    return found ? stats_lower_median(ratios, found) : 0;
}

void auto_note_warmup(struct survey *survey) {
    const struct points *points = &survey->climbed;
    struct goal *habits = &survey->habits;
    const struct point *recent[RECENT_POINTS];
    size_t count = 0, oldest = points->count > OLDEST_POINT ? points->count - OLDEST_POINT : 0;
    for (size_t i = points->count; i-- > oldest && count < RECENT_POINTS;)
        if (!(points->at[i]->flags & FLAG_UNSETTLED))
            recent[count++] = points->at[i];
    /* Where every recent point was left cold, what they were judged by still holds. */
    if (!count)
        return;
    size_t cold = 0;
    while (slowdown_at(recent, count, cold) > 1 + COLD_EXCESS + COLD_NOISE * habits->noise)
        cold++;
    habits->warmup = floor(cold * WARMUP_STRETCH);
    for (size_t i = 0; i < GOAL_COLD_SAMPLES; i++)
        habits->warmup_profile[i] = i < habits->warmup ? slowdown_at(recent, count, i) : 0;
}
