#include "worker/stop/steady.h"

#include <math.h>

#include "common/records/noise.h"
#include "common/records/stats.h"
#include "common/util/memory.h"

/* A cumulative sum (CUSUM) finds the warm-up. In units of the spread: the excess that a sample is
 * allowed, the most that one sample adds, and the sum from which the samples are a warm-up. */
#define SLOW_ALLOWANCE 0.75
#define SLOW_CLIP 4.5
#define SLOW_EVIDENCE 3.0
/* A spike is this many spreads above the level, and this share of it. */
#define SPIKE_SPREADS 6.0
#define SPIKE_EXCESS 0.25
/* Spikes that are this many and this common are normal for the model, and are kept. */
#define COMMON_SPIKE_COUNT 4
#define COMMON_SPIKE_SHARE 0.2

enum {
    /* With fewer samples, the known noise stands in for their own spread. */
    MIN_SPREAD_SAMPLES = 8
};

struct level {
    double ms, spread; /* the spread is relative */
};

/* The median, and the median absolute deviation scaled to a normal sigma; spikes move neither. */
static struct level level_of(const double *samples, size_t count, double noise) {
    double *scratch = memory_copy(samples, count, sizeof *samples);
    struct level level = {stats_lower_median(scratch, count), fmax(noise, NOISE_NEGLIGIBLE)};
    if (noise <= 0 || count >= MIN_SPREAD_SAMPLES) {
        for (size_t i = 0; i < count; i++)
            scratch[i] = fabs(scratch[i] / level.ms - 1);
        level.spread = fmax(level.spread, 1.4826 * stats_quantile(scratch, count, 0.5));
    }
    free(scratch);
    return level;
}

static double slowness_of(double sample, struct level level) {
    return fmin((sample / level.ms - 1) / level.spread, SLOW_CLIP);
}

/* The warm-up ends where the running total of slowness, against the later half, is greatest. That
 * finds one slow call and a long decay alike. */
static size_t count_slow_start(const double *samples, size_t count, double noise) {
    size_t middle = count / 2;
    struct level level = level_of(samples + middle, count - middle, noise);
    double usual = 0, total = 0, greatest = SLOW_EVIDENCE;
    size_t slow = 0;
    /* Correlated noise makes slow stretches of its own. */
    if (count - middle >= MIN_SPREAD_SAMPLES)
        greatest *= (count - middle) / stats_independent_count(samples + middle, count - middle);
    for (size_t i = middle; count >= MIN_SPREAD_SAMPLES && i < count; i++)
        usual += slowness_of(samples[i], level) / (count - middle);
    for (size_t i = 0; i + 1 < count; i++) {
        total += slowness_of(samples[i], level) - fmax(usual, 0) - SLOW_ALLOWANCE;
        if (total > greatest) {
            greatest = total;
            slow = i + 1;
        }
    }
    return slow;
}

static double spike_limit(const double *samples, size_t count, double noise) {
    struct level level = level_of(samples, count, noise);
    double limit = level.ms * (1 + fmax(SPIKE_SPREADS * level.spread, SPIKE_EXCESS));
    size_t spikes = 0;
    for (size_t i = 0; i < count; i++)
        spikes += samples[i] > limit;
    return spikes == 0 || (spikes >= COMMON_SPIKE_COUNT && spikes > COMMON_SPIKE_SHARE * count)
               ? NAN
               : limit;
}

struct steady steady_find(const struct series *samples, size_t warmup, double noise) {
    size_t slow = count_slow_start(samples->at + warmup, samples->count - warmup, noise);
    size_t first = warmup + slow, count = samples->count - first;
    struct steady steady = {.first = first,
                            .settled = count >= slow,
                            .spike_ms = spike_limit(samples->at + first, count, noise)};
    for (size_t i = first; i < samples->count; i++)
        if (!(samples->at[i] > steady.spike_ms))
            vec_push(&steady.kept, samples->at[i]);
    return steady;
}
