/* The stop strategy `auto`: it samples until the estimate is good enough for the point's goal.
 *
 * Terms. The goal comes from the search. It may hold minimums, a precision, a throughput to beat,
 * and the noise and warm-up of the curve's other points. The kept samples are those after the
 * warm-up, less the spikes (steady.c). The noise is a sample's standard deviation, the error is
 * that of the mean, and the margin is half the 95% interval; all three are relative to the mean.
 *
 * Method. During a known warm-up, it stops early if the calls are no faster per item than those of
 * smaller sizes were. After it, it takes the goal's minimums, and any samples that cost next to
 * nothing. It goes on while the samples may be spikes, or are too few to show an unknown noise.
 * It then stops once the error or margin is small enough, or the size clearly loses or wins against
 * the throughput to beat. Failing that, it gives up at a limit on samples or time. */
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
    MIN_SAMPLES = 2,           /* no point rests on one call */
    LEARNING_SAMPLES = 10,     /* to see the noise and warm-up, if no other point has shown them */
    STANDALONE_SAMPLES = 20,   /* the same for a point that no confirmation will follow */
    MIN_WINNER_SAMPLES = 3,    /* kept samples before a size can be called a winner */
    MAX_SCAN_SAMPLES = 20,     /* kept samples in a scan, since confirmation can add more */
    MAX_DISTURBED_SAMPLES = 6, /* the same on a noisy host, whose drift does not average out */
    CHEAP_MS = 10,             /* samples are taken anyway until they add up to this time, */
    CHEAP_SAMPLES = 500,       /* or to this number */
    MAX_SUSTAINED_SAMPLES = 400000, /* two seconds of the shortest call that a GPU makes */
    /* If this many of 300 samples are over the budget, so is their p99. */
    BUDGET_BREACHES = RECOMMEND_VERIFYING_SAMPLES / 100 + 1
};

/* Standard errors that make a difference clear; more in a warm-up, whose profile is noisy too. */
#define CLEAR_ERRORS 1.8
#define CLEAR_ERRORS_IN_WARMUP 2.5
/* A size that gains this much is on the steep part of the curve, where precision is wasted. */
#define STEEP_GAIN 0.3
/* A loss of this much, plus this many times the noise, may come from a spike. */
#define SUSPECT_LOSS 0.03
#define SUSPECT_LOSS_NOISES 3
/* The same for a mean that lies above the fastest of its own samples. */
#define SUSPECT_MEAN 0.15
#define SUSPECT_MEAN_NOISES 4
/* A point that gives up with a wider margin is `unstable`. */
#define UNSTABLE_MARGIN 0.05
/* Learning samples must be worth this share of as many independent ones, or have this margin. */
#define INDEPENDENT_SHARE 0.9
#define NEGLIGIBLE_MARGIN 0.001

/* Either how many more samples are wanted, or why none is. */
struct decision {
    size_t more;
    const char *reason;
    bool unsettled;
};

struct estimate {
    double mean_ms;
    double noise, error; /* relative: of a sample, and of the mean */
};

static struct estimate estimate_of(const double *samples, size_t count, const struct goal *goal) {
    double mean_ms = stats_mean(samples, count);
    double noise = stats_blended_stdev(samples, count, goal->noise * mean_ms) / mean_ms;
    return (struct estimate){mean_ms, noise, noise / sqrt(count)};
}

static double gain_of(const struct point *point, const struct goal *goal, double mean_ms) {
    return 1000.0 * point->batch / mean_ms / goal->throughput_to_beat - 1;
}

static double total_ms(const struct series *series) {
    return stats_mean(series->at, series->count) * series->count;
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
    struct estimate estimate = estimate_of(warmed, count, goal);
    double highest =
        gain_of(point, goal, estimate.mean_ms) + CLEAR_ERRORS_IN_WARMUP * estimate.error;
    bool follows_profile = estimate.noise < (SUSPECT_LOSS + SUSPECT_LOSS_NOISES * goal->noise) / 2;
    bool loses = highest < goal->worthwhile_gain && follows_profile;
    return loses ? goal->throughput_to_beat * (1 + highest) : 0;
}

static bool is_out_of_time(const double *values, const struct point *point) {
    return total_ms(&point->samples) >= 1000 * values[MAX_SECONDS];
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

static bool breaks_budget(const struct point *point, const struct goal *goal, size_t first) {
    size_t breaches = 0;
    for (size_t i = first; goal->budget_ms > 0 && i < point->samples.count; i++)
        breaches += point->samples.at[i] > goal->budget_ms;
    return breaches >= BUDGET_BREACHES;
}

/* Samples that are missing from the goal's minimums. */
static size_t missing_samples(const struct goal *goal, const struct steady *steady, size_t taken) {
    double mean_ms = stats_mean(steady->kept.at, steady->kept.count);
    double by_time = ceil((1000 * goal->min_seconds - total_ms(&steady->kept)) / mean_ms);
    double missing = fmax(goal->min_samples - steady->kept.count, by_time);
    /* An early mean may be far off, and a broken budget ends the run, so check again soon. */
    double block = goal->budget_ms > 0 ? next_block(4 * taken) : 4.0 * taken;
    return (size_t)fmax(fmin(fmin(missing, block), (double)MAX_SUSTAINED_SAMPLES - taken), 0);
}

static size_t cheap_samples(const struct steady *steady, size_t taken) {
    double mean_ms = stats_mean(steady->kept.at, steady->kept.count);
    double affordable = floor(CHEAP_MS / mean_ms) - steady->kept.count;
    return (size_t)fmax(fmin(affordable, (double)CHEAP_SAMPLES - taken), 0);
}

/* Why the kept samples are enough to compare with the throughput to beat, or NULL. */
static const char *enough_to_compare(const struct point *point, const struct goal *goal,
                                     const struct series *kept) {
    struct estimate estimate = estimate_of(kept->at, kept->count, goal);
    double gain = gain_of(point, goal, estimate.mean_ms), doubt = CLEAR_ERRORS * estimate.error;
    if (gain + doubt < 0)
        return "loser";
    if (estimate.error <= goal->precision)
        return "precise";
    if (gain + doubt < goal->worthwhile_gain)
        return "no_gain";
    return gain - doubt > STEEP_GAIN && kept->count >= MIN_WINNER_SAMPLES ? "winner" : NULL;
}

static double margin_of(const struct goal *goal, const struct series *kept) {
    double mean_ms = stats_mean(kept->at, kept->count);
    return stats_margin(kept->at, kept->count, goal->noise * mean_ms) / mean_ms;
}

/* Correlated samples look quieter than they are, so more are needed, unless the noise is far too
 * small to matter. */
static bool shows_noise(const struct goal *goal, const struct series *kept) {
    size_t min = goal->precision > 0 ? LEARNING_SAMPLES : STANDALONE_SAMPLES;
    if (kept->count >= LEARNING_SAMPLES && margin_of(goal, kept) < NEGLIGIBLE_MARGIN)
        return true;
    return kept->count >= min &&
           stats_independent_count(kept->at, kept->count) >= INDEPENDENT_SHARE * min;
}

/* One suspiciously slow sample needs a second. A goal with a minimum means that the search expects
 * no loss, so there even two slow samples need a third. */
static bool may_be_spikes(const struct point *point, const struct goal *goal,
                          const struct series *kept) {
    if (goal->throughput_to_beat <= 0 || kept->count > (goal->min_samples > 0 ? 2 : 1))
        return false;
    double gain = gain_of(point, goal, stats_mean(kept->at, kept->count));
    return gain < -(SUSPECT_LOSS + SUSPECT_LOSS_NOISES * goal->noise);
}

/* If two of three samples are spikes, so is the median, and steady_find keeps them. They would then
 * distort this size's latency, and the noise that all later sizes assume. */
static bool is_mostly_spikes(const struct goal *goal, const struct series *kept) {
    if (goal->noise <= 0 || kept->count >= LEARNING_SAMPLES)
        return false;
    double fastest = INFINITY;
    for (size_t i = 0; i < kept->count; i++)
        fastest = fmin(fastest, kept->at[i]);
    return stats_mean(kept->at, kept->count) / fastest - 1 >
           SUSPECT_MEAN + SUSPECT_MEAN_NOISES * goal->noise;
}

static const char *enough(const double *values, const struct point *point, const struct goal *goal,
                          const struct series *kept) {
    if (may_be_spikes(point, goal, kept) || is_mostly_spikes(goal, kept))
        return NULL;
    if (goal->precision <= 0 && (goal->min_samples > 0 || goal->min_seconds > 0))
        return "enough";
    if (goal->noise <= 0 && !shows_noise(goal, kept))
        return NULL;
    if (goal->throughput_to_beat > 0)
        return enough_to_compare(point, goal, kept);
    bool precise = goal->precision > 0
                       ? estimate_of(kept->at, kept->count, goal).error <= goal->precision
                       : margin_of(goal, kept) <= values[PRECISION];
    return precise ? "precise" : NULL;
}

static struct decision decide_steady(const double *values, const struct point *point,
                                     const struct goal *goal, const struct steady *steady) {
    size_t taken = point->samples.count, more = missing_samples(goal, steady, taken);
    if (steady->settled && breaks_budget(point, goal, steady->first))
        return (struct decision){.reason = "over_budget"};
    if (more || (more = cheap_samples(steady, taken)))
        return (struct decision){.more = more};
    const char *reason = steady->settled ? enough(values, point, goal, &steady->kept) : NULL;
    if (reason)
        return (struct decision){.reason = reason};

    double allowed = goal->warmup + values[MAX_SAMPLES] - taken;
    double max_kept = goal_is_disturbed(goal) ? MAX_DISTURBED_SAMPLES : MAX_SCAN_SAMPLES;
    if (goal->precision > 0 && steady->settled)
        allowed = fmin(allowed, max_kept - steady->kept.count);
    bool late = is_out_of_time(values, point);
    if (allowed > 0 && !late)
        return (struct decision){.more = (size_t)fmin(next_block(taken), allowed)};
    return (struct decision){.reason = late ? "max_seconds" : "max_samples",
                             .unsettled = !steady->settled ||
                                          !(margin_of(goal, &steady->kept) <= UNSTABLE_MARGIN)};
}

static size_t decide(const double *values, const struct goal *goal, struct point *point) {
    size_t count = point->samples.count;
    if (count < MIN_SAMPLES)
        return MIN_SAMPLES - count;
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
