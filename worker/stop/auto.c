/* The stop strategy `auto`: it samples until the estimate is good enough for the point's goal.
 *
 * Terms. The goal comes from the search. It may hold minimums, a precision, a throughput to beat,
 * and the noise and warm-up of the curve's other points. The kept samples are those after the
 * warm-up, less the spikes (steady.c). The noise is a sample's standard deviation, the error is
 * that of the mean, and the margin is half the 95% interval; all three are relative to the mean.
 *
 * Method. During a known warm-up, it stops early if the calls are no faster per item than those of
 * smaller sizes were. After it, it verifies the goal's budget, takes its minimums, and fills its
 * time. It goes on while the samples may be spikes, or are too few to show an unknown noise. It
 * then stops once the error or margin is small enough, or the size clearly loses or wins against
 * the throughput to beat. Failing that, it gives up at a limit on samples or time. Of a slow
 * generation (tokens.h), a few samples are enough in any case. */
#include <math.h>

#include "common/records/recommend.h"
#include "common/records/stats.h"
#include "worker/stop/steady.h"
#include "worker/stop/strategy.h"

enum {
    PRECISION,
    MAX_SAMPLES,
    MAX_SECONDS
};

enum {
    MIN_SAMPLES = 2,                /* no point rests on one call, but for a turn */
    FULL_SAMPLES = 20,              /* what the fixed strategies keep, and the most in a scan */
    CHEAP_MS = 10,                  /* less than a request to the probe costs on a busy host */
    GENERATION_MS = 3000,           /* in slow generations: enough, if they are also a few */
    MAX_SUSTAINED_SAMPLES = 400000, /* two seconds of the shortest call that a GPU makes */
};

/* A size that gains this much is on the steep part of the curve, where precision is wasted. */
#define STEEP_GAIN 0.3
/* A point that gives up with a wider margin is `unstable`: `compare` could not see 5% in it. */
#define UNSTABLE_MARGIN 0.05

/* Either how many more samples are wanted, or why none is. */
struct decision {
    size_t more;
    const char *reason;
    bool unsettled;
};

struct summary {
    double mean_ms;
    double noise, error; /* relative: of a sample, and of the mean */
};

static struct summary summary_of(const double *samples, size_t count, const struct goal *goal) {
    double mean_ms = stats_mean(samples, count);
    double noise = stats_blended_stdev(samples, count, goal->noise * mean_ms) / mean_ms;
    return (struct summary){mean_ms, noise, noise / sqrt(count)};
}

/* The largest difference between two samples that needs no spike to explain it. */
static double usual_difference(const struct goal *goal) {
    return RECOMMEND_TOLERANCE + NOISE_CLEAR * M_SQRT2 * goal->noise;
}

static double gain_of(const struct point *point, const struct goal *goal, double mean_ms) {
    return 1000.0 * point->batch / mean_ms / goal->throughput_to_beat - 1;
}

/* Single samples at first, then blocks, so that a long point is judged only now and then. */
static size_t next_block(size_t count) {
    return 1 + count / 16;
}

/* Divides each call by the warm-up profile, to predict the settled latency. If the size will
 * clearly gain too little, and the rest of its warm-up is costly, returns the highest throughput
 * that it could settle at. Otherwise returns 0. */
static double early_loser_bound(const struct point *point, const struct goal *goal) {
    size_t count = point->samples.count;
    if (goal->worthwhile_gain <= 0 || count > GOAL_COLD_SAMPLES ||
        goal->warmup_profile[count - 1] <= 0)
        return 0;
    if (point->samples.at[count - 1] * (goal->warmup - count) < CHEAP_MS)
        return 0;
    double warmed[GOAL_COLD_SAMPLES];
    for (size_t i = 0; i < count; i++)
        warmed[i] = point->samples.at[i] / goal->warmup_profile[i];
    struct summary summary = summary_of(warmed, count, goal);
    double highest = gain_of(point, goal, summary.mean_ms) + NOISE_CLEAR * summary.error;
    bool follows_profile = summary.noise < usual_difference(goal) / 2;
    bool loses = highest < goal->worthwhile_gain && follows_profile;
    return loses ? goal->throughput_to_beat * (1 + highest) : 0;
}

static bool is_out_of_time(const double *values, const struct point *point) {
    return point_sampling_ms(point) >= 1000 * values[MAX_SECONDS];
}

/* Decides while all the samples are within the goal's warm-up. */
static size_t warm_up(const double *values, const struct goal *goal, struct point *point) {
    size_t count = point->samples.count;
    /* One call before its end, the warm-up may as well be finished. */
    double highest = count < goal->warmup ? early_loser_bound(point, goal) : 0;
    bool late = is_out_of_time(values, point) && goal->precision > 0;
    if (highest <= 0 && !late)
        return (size_t)fmin(next_block(count), goal->warmup + 1 - count);
    stop_conclude(point, (struct conclusion){late ? "max_seconds" : "left_cold", true, count - 1,
                                             NAN, goal->noise});
    point->interval_high = fmax(point->interval_high, highest);
    return 0;
}

/* Samples until the binomial test could pass; none once it has, or has no hope. */
static struct decision verify(const struct point *point, const struct goal *goal, size_t first) {
    double samples = goal->earlier_samples + point->samples.count - first;
    double overruns = goal->earlier_overruns;
    for (size_t i = first; i < point->samples.count; i++)
        overruns += point->samples.at[i] > goal->budget_ms;
    if (recommend_verifies(overruns, samples))
        return (struct decision){0};
    if (recommend_refutes(overruns, samples))
        return (struct decision){.reason = "over_budget"};
    double missing = RECOMMEND_VERIFYING_SAMPLES - samples;
    size_t block = next_block(point->samples.count);
    return (struct decision){.more = missing > 0 ? (size_t)fmin(missing, block) : block};
}

/* Samples that are missing from the goal's minimums. */
static size_t missing_samples(const struct goal *goal, const struct steady *steady, size_t taken) {
    double mean_ms = stats_mean(steady->kept.at, steady->kept.count);
    double wanted = fmax(goal->min_samples, ceil(1000 * goal->min_seconds / mean_ms));
    /* An early mean may be far off, so check again soon. */
    double missing = fmin(wanted - steady->kept.count, 4.0 * taken);
    return (size_t)fmax(fmin(missing, (double)MAX_SUSTAINED_SAMPLES - taken), 0);
}

/* Samples that cost next to nothing, or fit in the goal's time. The host may slow down meanwhile,
 * so that time is checked again after each doubling. */
static size_t filling_samples(const struct point *point, const struct goal *goal,
                              const struct series *kept) {
    double mean_ms = stats_mean(kept->at, kept->count), taken = point->samples.count;
    double cheap = floor(CHEAP_MS / mean_ms) - kept->count;
    double fitting = fmin(round((goal->fill_ms - point_sampling_ms(point)) / mean_ms), taken);
    return (size_t)fmax(fmin(fmax(cheap, fitting), GOAL_CHEAP_SAMPLES - taken), 0);
}

/* Why the kept samples are enough to compare with the throughput to beat, or NULL. */
static const char *enough_to_compare(const struct point *point, const struct goal *goal,
                                     const struct series *kept) {
    struct summary summary = summary_of(kept->at, kept->count, goal);
    double gain = gain_of(point, goal, summary.mean_ms), doubt = NOISE_CLEAR * summary.error;
    if (gain + doubt < 0)
        return "loser";
    /* Just short of the tolerance, a little noise decides which size is recommended. */
    if (gain > goal->worthwhile_gain && gain < RECOMMEND_TOLERANCE &&
        kept->count < GOAL_FEW_SAMPLES)
        return NULL;
    if (summary.error <= goal->precision)
        return "precise";
    if (gain + doubt < goal->worthwhile_gain)
        return "no_gain";
    return gain - doubt > STEEP_GAIN && kept->count > MIN_SAMPLES ? "winner" : NULL;
}

static double margin_of(const struct goal *goal, const struct series *kept) {
    double mean_ms = stats_mean(kept->at, kept->count);
    return stats_margin(kept->at, kept->count, goal->noise * mean_ms) / mean_ms;
}

/* A point outside a scan takes more samples, as no round will follow it, unless they hardly vary.
 * Correlated samples look quieter than they are, so there they count for fewer. */
static bool shows_noise(const struct goal *goal, const struct series *kept) {
    if (kept->count < STATS_KNOWN_WEIGHT)
        return false;
    return goal->precision > 0 || margin_of(goal, kept) < NOISE_NEGLIGIBLE / 4 ||
           (kept->count >= FULL_SAMPLES &&
            stats_independent_count(kept->at, kept->count) >= FULL_SAMPLES - MIN_SAMPLES);
}

/* One suspiciously slow sample needs a second. A goal with a minimum means that the search expects
 * no loss, so there even two slow samples need a third. */
static bool may_be_spikes(const struct point *point, const struct goal *goal,
                          const struct series *kept) {
    if (goal->throughput_to_beat <= 0 || kept->count > (goal->min_samples > 0 ? 2 : 1))
        return false;
    double gain = gain_of(point, goal, stats_mean(kept->at, kept->count));
    return gain < -usual_difference(goal);
}

/* If two of three samples are spikes, so is the median, and steady_find keeps them. They would then
 * distort this size's latency, and the noise that all later sizes assume. */
static bool is_mostly_spikes(const struct goal *goal, const struct series *kept) {
    if (goal->noise <= 0 || kept->count >= STATS_KNOWN_WEIGHT)
        return false;
    double fastest = INFINITY;
    for (size_t i = 0; i < kept->count; i++)
        fastest = fmin(fastest, kept->at[i]);
    return stats_mean(kept->at, kept->count) / fastest - 1 > 2 * usual_difference(goal);
}

static bool has_enough_generations(const struct point *point, const struct series *kept) {
    double mean_ms = stats_mean(kept->at, kept->count);
    return point->new_tokens && mean_ms >= TOKENS_SLOW_MS && kept->count >= TOKENS_FEW_SAMPLES &&
           mean_ms * kept->count >= GENERATION_MS;
}

static const char *enough(const double *values, const struct point *point, const struct goal *goal,
                          const struct series *kept) {
    if (has_enough_generations(point, kept))
        return "enough";
    if (may_be_spikes(point, goal, kept) || is_mostly_spikes(goal, kept))
        return NULL;
    if (goal->precision <= 0 && (goal->min_samples > 0 || goal->min_seconds > 0))
        return "enough";
    if (goal->noise <= 0 && !shows_noise(goal, kept))
        return NULL;
    if (goal->throughput_to_beat > 0)
        return enough_to_compare(point, goal, kept);
    bool precise = goal->precision > 0
                       ? summary_of(kept->at, kept->count, goal).error <= goal->precision
                       : margin_of(goal, kept) <= values[PRECISION];
    return precise ? "precise" : NULL;
}

static struct decision decide_steady(const double *values, const struct point *point,
                                     const struct goal *goal, const struct steady *steady) {
    size_t taken = point->samples.count, more = missing_samples(goal, steady, taken);
    if (goal->budget_ms > 0 && steady->settled) {
        struct decision decision = verify(point, goal, steady->first);
        if (decision.more || decision.reason)
            return decision;
    }
    if (more || (more = filling_samples(point, goal, &steady->kept)))
        return (struct decision){.more = more};
    const char *reason = steady->settled ? enough(values, point, goal, &steady->kept) : NULL;
    if (reason)
        return (struct decision){.reason = reason};

    double allowed = goal->warmup + values[MAX_SAMPLES] - taken;
    if (goal->precision > 0 && steady->settled)
        allowed = fmin(allowed, FULL_SAMPLES - steady->kept.count);
    bool late = is_out_of_time(values, point);
    if (allowed > 0 && !late)
        return (struct decision){.more = (size_t)fmin(next_block(taken), allowed)};
    return (struct decision){.reason = late ? "max_seconds" : "max_samples",
                             .unsettled = !steady->settled ||
                                          !(margin_of(goal, &steady->kept) <= UNSTABLE_MARGIN)};
}

static size_t decide(const double *values, const struct goal *goal, struct point *point) {
    size_t count = point->samples.count;
    /* A turn in a round is as short as it can be, since the round has others. */
    size_t min = goal->min_samples > 0 && goal->precision <= 0 && goal->noise > 0 ? 1 : MIN_SAMPLES;
    if (count < min)
        return min - count;
    if (count <= goal->warmup)
        return warm_up(values, goal, point);
    struct steady steady = steady_find(&point->samples, (size_t)goal->warmup, goal->noise);
    struct decision decision = decide_steady(values, point, goal, &steady);
    free(steady.kept.at);
    if (decision.more)
        return decision.more;
    return stop_conclude(point, (struct conclusion){decision.reason, decision.unsettled,
                                                    steady.first, steady.spike_ms, goal->noise});
}

const struct stop_strategy stop_auto = {
    .schema = {.name = "auto",
               .help = "until the estimate is good enough for the decision at hand",
               .params = {[PRECISION] = {"precision", false, 0, 1, 0.02,
                                         "the interval's relative half-width that is enough, "
                                         "unless the search is auto too"},
                          [MAX_SAMPLES] = {"max_samples", true, MIN_SAMPLES, STOP_MAX_COUNT, 200,
                                           "samples at which to give up on a precise estimate"},
                          [MAX_SECONDS] = {"max_seconds", false, 0, 1e6, 120,
                                           "time in samples at which to give up on it"}}},
    .decide = decide,
};
