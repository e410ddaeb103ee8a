/* The model: the logarithm of a night's level is
 *
 *     the true level + normal noise, independent between nights + on a few nights, an outlier
 *
 * and the true level is flat but for a few changes. A change is a step from one night to the next,
 * or a drift along a straight line, which may have ended. The noise and the share of outliers are
 * estimated from the curve itself. The thresholds follow from FALSE_ALARMS:
 *
 * 1. Nights far from the median of the five around them are outliers, and are left out. A level
 *    must last for so many nights that as many outliers in a row are less likely than FALSE_ALARMS.
 * 2. A change is kept if it passes Student's t test. All the changes that could have been chosen
 *    share FALSE_ALARMS, by Bonferroni's rule. A t over its limit is the same as a sum of squares
 *    that falls by the factor 1 + limit^2 / freedom, so that factor is the price of a change, and
 *    the best model has the least product of its squares and its changes' prices.
 * 3. The verdict compares the model's last level with its first, by a further t test and the
 *    user's threshold. So a step that was undone is a pair of changes, and no finding.
 * 4. Failure that lasts until the latest night is a step to a level of 0. */
#include "coordinator/history/trend.h"

#include <math.h>

#include "common/records/stats.h"
#include "common/util/memory.h"
#include "common/util/sort.h"
#include "coordinator/history/fit.h"

/* The chance that a steady curve gets a change. It is a tenth of the 1% that is promised, because
 * real noise has heavier tails than the model's, and a sweep has many curves. */
#define FALSE_ALARMS 0.001
/* No curve is taken to repeat better than this, however alike its nights are. */
#define MIN_NOISE 0.0025
/* In standard deviations. It is wide, because dropping good nights would hide some of the noise. */
#define OUTLIER_DISTANCE 4.0
/* The median distance between two normal values, in standard deviations. */
#define MEDIAN_DISTANCE 0.954
/* In variances: the true start of a step fits worse than the best by less than x with a chance of
 * (1 - exp(-x / 2))^2, which is 95% here. */
#define START_LIMIT 7.35
/* Nights too few to judge are too few to know their noise, so an outlier must be this far off. */
#define PLAIN_OUTLIER 0.15

enum {
    WINDOW = 2 * TREND_LASTING - 1, /* a median of so many ignores whatever does not last */
    MAX_GAP = 100,                  /* nights; a longer pause would only cost precision */
    MAX_PASSES = 8
};

const char *const trend_verdict_names[] = {"steady", "slower", "faster", NULL};

/* The nights that count: x is in nights, and y is the logarithm of the level. */
struct sample {
    double *x, *y;
    size_t *night; /* the index among all the nights */
    size_t count;
    size_t lasting; /* the fewest nights that make a level of this curve */
};

enum kind {
    KIND_STEP,
    KIND_DRIFT,
    KIND_ENDED_DRIFT,
    KIND_COUNT
};

struct model {
    struct ramp ramps[TREND_MAX_CHANGES];
    size_t count;
    double prices[KIND_COUNT];
    double cost;
};

static double median_of(const double *values, size_t count) {
    double *copy = memory_copy(values, count, sizeof *copy);
    double median = stats_quantile(copy, count, 0.5);
    free(copy);
    return median;
}

static double median_gap(const double *values, size_t count) {
    double *gaps = memory_new(count, sizeof *gaps);
    for (size_t i = 1; i < count; i++)
        gaps[i - 1] = fabs(values[i] - values[i - 1]);
    double median = count > 1 ? stats_quantile(gaps, count - 1, 0.5) : 0;
    free(gaps);
    return median;
}

/* A "night" is the usual time between two runs, whether that is a day or a minute. */
static struct sample sample_of(const struct trend_night *nights, size_t count) {
    struct sample sample = {memory_new(count, sizeof(double)), memory_new(count, sizeof(double)),
                            memory_new(count, sizeof(size_t)), 0, TREND_LASTING};
    for (size_t i = 0; i < count; i++) {
        if (isnan(nights[i].level))
            continue;
        sample.x[sample.count] = nights[i].time;
        sample.y[sample.count] = log(nights[i].level);
        sample.night[sample.count++] = i;
    }
    double usual = median_gap(sample.x, sample.count);
    sample.x[0] = 0;
    for (size_t i = 1; i < sample.count; i++) {
        double gap = nights[sample.night[i]].time - nights[sample.night[i - 1]].time;
        sample.x[i] = sample.x[i - 1] + (usual > 0 ? fmin(fmax(gap / usual, 1), MAX_GAP) : 1);
    }
    return sample;
}

static double median_around(const struct sample *sample, size_t middle) {
    return median_of(sample->y + middle - WINDOW / 2, WINDOW);
}

/* The nights at either end have no window of their own. A drift carries them away from the nearest
 * one's median, so they may lie anywhere between that and where the medians are heading. */
static double distance_from_neighbours(const struct sample *sample, size_t index) {
    size_t low = WINDOW / 2, high = sample->count - 1 - low;
    size_t middle = index < low ? low : index > high ? high : index;
    double median = median_around(sample, middle), heading = median;
    if (middle != index) {
        size_t inner = index < low ? low + 1 : high - 1;
        heading += (median - median_around(sample, inner)) * fabs((double)index - (double)middle);
    }
    return fmax(sample->y[index] - fmax(median, heading), fmin(median, heading) - sample->y[index]);
}

/* So many bad nights in a row are unlikely to be chance, if `bad` of `all` nights are bad. One bad
 * night says nothing of how often they come. */
static size_t lasting_among(double bad, size_t all) {
    size_t lasting = TREND_LASTING;
    while (bad > 1 && lasting < all && pow(bad / (double)all, (double)lasting) > FALSE_ALARMS)
        lasting++;
    return lasting;
}

static void drop_outliers(struct sample *sample, struct trend_night *nights) {
    /* Steps and outliers hardly move the median distance between one night and the next. */
    double noise = fmax(median_gap(sample->y, sample->count) / MEDIAN_DISTANCE, MIN_NOISE);
    double limit = OUTLIER_DISTANCE * noise, usual = median_of(sample->y, sample->count), far = 0;
    for (size_t i = 0; i < sample->count; i++) {
        if (distance_from_neighbours(sample, i) <= limit)
            continue;
        far++;
        /* A usual night among bad ones stays, as the evidence that their level did not last. */
        nights[sample->night[i]].outlier = fabs(sample->y[i] - usual) > limit / 2;
    }
    sample->lasting = lasting_among(far, sample->count);
    size_t kept = 0;
    for (size_t i = 0; i < sample->count; i++) {
        if (nights[sample->night[i]].outlier)
            continue;
        sample->x[kept] = sample->x[i];
        sample->y[kept] = sample->y[i];
        sample->night[kept++] = sample->night[i];
    }
    sample->count = kept;
}

static struct fit *fit_model(const struct sample *sample, const struct model *model) {
    return fit_make((struct fit_data){sample->x, sample->y, sample->count}, model->ramps,
                    model->count);
}

static double freedom_of(const struct sample *sample, size_t changes) {
    return (double)(sample->count - 1 - changes);
}

static double with_min_noise(const struct sample *sample, double squares) {
    return squares + (double)sample->count * MIN_NOISE * MIN_NOISE;
}

static enum kind kind_of(const struct sample *sample, struct ramp ramp) {
    if (ramp.to == ramp.from + 1)
        return KIND_STEP;
    return ramp.to == sample->count - 1 ? KIND_DRIFT : KIND_ENDED_DRIFT;
}

/* Steps are the commonest changes, so they get most of the false alarms. That also makes them the
 * cheapest, and a step with some noise around it is not taken for a short drift. */
static void set_prices(const struct sample *sample, size_t changes, double prices[KIND_COUNT]) {
    static const double shares[KIND_COUNT] = {0.6, 0.3, 0.1};
    double freedom = freedom_of(sample, changes), starts = (double)sample->count - WINDOW;
    for (enum kind kind = 0; kind < KIND_COUNT; kind++) {
        double choices = kind == KIND_ENDED_DRIFT ? fmax(starts * starts / 2, 1) : fmax(starts, 1);
        prices[kind] =
            1 + pow(stats_t(FALSE_ALARMS * shares[kind] / choices, freedom), 2) / freedom;
    }
}

/* Each level lasts, a drift is longer than the nights on both sides of a step, and only one drift
 * goes on at a time. */
static bool is_allowed(const struct sample *sample, const struct model *others, struct ramp ramp) {
    size_t lasting = sample->lasting;
    bool is_step = kind_of(sample, ramp) == KIND_STEP;
    if (is_step ? ramp.to < lasting || ramp.to + lasting > sample->count
                : ramp.to < ramp.from + 2 * lasting - 1)
        return false;
    for (const struct ramp *other = others->ramps; other < others->ramps + others->count; other++) {
        if (is_step != (kind_of(sample, *other) == KIND_STEP))
            continue;
        if (is_step ? ramp.to < other->to + lasting && other->to < ramp.to + lasting
                    : ramp.from < other->to && other->from < ramp.to)
            return false;
    }
    return true;
}

/* Long drifts are tried at fewer lengths, so that years of nights stay quick. */
static size_t next_end(const struct sample *sample, struct ramp ramp) {
    size_t last = sample->count - 1, next = ramp.to + 1 + (ramp.to - ramp.from) / 16;
    return ramp.to < last && next > last ? last : next;
}

/* Adds the change that gives the least cost. False if there is no room for one. */
static bool add_best_change(const struct sample *sample, struct model *model) {
    struct fit *fit = fit_model(sample, model);
    struct ramp best = {0};
    double least = INFINITY;
    for (struct ramp ramp = {0}; ramp.from < sample->count; ramp.from++) {
        for (ramp.to = ramp.from + 1; ramp.to < sample->count; ramp.to = next_end(sample, ramp)) {
            if (!is_allowed(sample, model, ramp))
                continue;
            double cost = with_min_noise(sample, fit_squares_with(fit, ramp)) *
                          model->prices[kind_of(sample, ramp)];
            if (cost < least) {
                least = cost;
                best = ramp;
            }
        }
    }
    fit_free(fit);
    if (isinf(least))
        return false;
    model->cost = least;
    for (size_t i = 0; i < model->count; i++)
        model->cost *= model->prices[kind_of(sample, model->ramps[i])];
    model->ramps[model->count++] = best;
    return true;
}

static struct model without_change(struct model model, size_t index) {
    for (model.count--; index < model.count; index++)
        model.ramps[index] = model.ramps[index + 1];
    return model;
}

/* A change that was chosen alone may be a compromise between two. So each in turn is chosen again,
 * given the others, until none moves. */
static void refine(const struct sample *sample, struct model *model) {
    for (size_t turn = 0, settled = 1; settled < model->count && turn < MAX_PASSES * model->count;
         turn++) {
        struct model other = without_change(*model, 0);
        if (!add_best_change(sample, &other))
            return;
        settled = other.cost < model->cost * (1 - 1e-9) ? 1 : settled + 1;
        *model = other;
    }
}

static int by_start(const void *left, const void *right) {
    return ORDER(((const struct ramp *)left)->from, ((const struct ramp *)right)->from);
}

/* The search goes on past a change that is not worth its price, since it may be with the next: a
 * step that was undone takes two. */
static struct model choose_model(const struct sample *sample) {
    struct model model = {0};
    struct fit *flat = fit_model(sample, &model);
    model.cost = with_min_noise(sample, fit_squares(flat));
    fit_free(flat);
    struct model best = model;
    while (model.count < TREND_MAX_CHANGES && model.count < best.count + 4 &&
           (model.count + 2) * sample->lasting <= sample->count) {
        set_prices(sample, model.count + 1, model.prices);
        if (!add_best_change(sample, &model))
            break;
        refine(sample, &model);
        if (model.cost < best.cost)
            best = model;
    }
    qsort(best.ramps, best.count, sizeof *best.ramps, by_start);
    return best;
}

/* The same change with another start. A drift keeps its end. */
static struct ramp moved_to(struct ramp ramp, size_t from) {
    return (struct ramp){from, ramp.to == ramp.from + 1 ? from + 1 : ramp.to};
}

static struct trend_change describe(const struct sample *sample, const struct model *model,
                                    size_t index, double noise) {
    struct ramp ramp = model->ramps[index];
    struct model others = without_change(*model, index);
    struct fit *fit = fit_model(sample, &others);
    double limit = fit_squares_with(fit, ramp) + START_LIMIT * noise * noise;
    size_t earliest = ramp.from, latest = ramp.from;
    for (size_t from = 0; from + 1 < sample->count; from++) {
        struct ramp moved = moved_to(ramp, from);
        if (from < moved.to && fit_squares_with(fit, moved) <= limit) {
            earliest = from < earliest ? from : earliest;
            latest = from > latest ? from : latest;
        }
    }
    struct trend_change change = {.is_drift = kind_of(sample, ramp) != KIND_STEP,
                                  .ratio = exp(fit_height_of(fit, ramp)),
                                  .first = sample->night[ramp.from + 1],
                                  .last = sample->night[ramp.to],
                                  .after = sample->night[earliest],
                                  .latest = sample->night[latest + 1]};
    fit_free(fit);
    return change;
}

static enum trend_verdict verdict_of(double ratio, double threshold) {
    if (fabs(ratio - 1) <= threshold)
        return TREND_STEADY;
    return ratio < 1 ? TREND_SLOWER : TREND_FASTER;
}

/* The largest change in the verdict's direction, of those that were not undone before the level
 * last passed the threshold. */
static size_t find_decisive(const struct trend *trend, const struct trend_night *nights,
                            size_t count, double threshold) {
    size_t crossing = 0;
    for (size_t i = count; i-- > 0;) {
        if (isnan(nights[i].fitted))
            continue;
        if (verdict_of(nights[i].fitted / trend->first_level, threshold) != trend->verdict)
            break;
        crossing = i;
    }
    const struct trend_change *largest = NULL;
    for (size_t i = 0; i < trend->change_count; i++) {
        const struct trend_change *change = &trend->changes[i];
        if (verdict_of(change->ratio, 0) == trend->verdict) {
            if (!largest || fabs(log(change->ratio)) > fabs(log(largest->ratio)))
                largest = change;
        } else if (largest && largest->last < crossing && change->first < crossing) {
            largest = NULL;
        }
    }
    return largest ? (size_t)(largest - trend->changes) : 0;
}

/* A change within the threshold is worth a mention only if it adds to the verdict. */
static void drop_small_changes(struct trend *trend, double threshold) {
    size_t kept = 0;
    for (size_t i = 0; i < trend->change_count; i++) {
        double ratio = trend->changes[i].ratio;
        if (verdict_of(ratio, threshold) != TREND_STEADY || verdict_of(ratio, 0) == trend->verdict)
            trend->changes[kept++] = trend->changes[i];
    }
    trend->change_count = kept;
}

static void judge(const struct sample *sample, struct trend_night *nights, double threshold,
                  struct trend *trend) {
    struct model model = choose_model(sample);
    struct fit *fit = fit_model(sample, &model);
    double freedom = freedom_of(sample, model.count);
    double noise = sqrt(with_min_noise(sample, fit_squares(fit)) / freedom);
    trend->judged = true;
    trend->noise = sqrt(fit_squares(fit) / freedom);
    for (size_t i = 0; i < sample->count; i++)
        nights[sample->night[i]].fitted = exp(fit_value(fit, i));
    for (; trend->change_count < model.count; trend->change_count++)
        trend->changes[trend->change_count] = describe(sample, &model, trend->change_count, noise);
    if (model.count) {
        size_t last = sample->night[sample->count - 1];
        trend->first_level = nights[sample->night[0]].fitted;
        trend->latest_level = nights[last].fitted;
        double ratio = trend->latest_level / trend->first_level;
        double error = noise * sqrt(fit_variance_of_rise(fit));
        if (fabs(log(ratio)) > stats_t(FALSE_ALARMS, freedom) * error)
            trend->verdict = verdict_of(ratio, threshold);
        drop_small_changes(trend, threshold);
        trend->decisive = find_decisive(trend, nights, last + 1, threshold);
    }
    fit_free(fit);
}

/* A curve that has often failed and recovered must fail for longer. */
static void judge_failure(const struct trend_night *nights, size_t count, struct trend *trend) {
    struct trend_change change = {0};
    size_t levels = 0, recoveries = 0;
    for (size_t i = 0; i < count; i++) {
        if (!isnan(nights[i].level)) {
            recoveries += levels++ && trend->failing;
            trend->failing = 0;
            change.after = i;
        } else if (nights[i].failed && !trend->failing++) {
            change.first = change.last = change.latest = i;
        }
    }
    if (!levels || trend->failing < lasting_among((double)recoveries, levels + recoveries))
        return;
    trend->verdict = TREND_SLOWER;
    trend->judged = true;
    trend->latest_level = 0;
    trend->decisive = trend->change_count;
    trend->changes[trend->change_count++] = change;
}

struct trend trend_find(struct trend_night *nights, size_t count, double threshold) {
    struct trend trend = {.first_level = NAN, .latest_level = NAN, .noise = NAN};
    for (size_t i = 0; i < count; i++) {
        nights[i].fitted = NAN;
        nights[i].outlier = false;
    }
    struct sample sample = sample_of(nights, count);
    if (sample.count >= TREND_MIN_NIGHTS)
        drop_outliers(&sample, nights);
    if (sample.count) {
        /* Unless a change is found, the two halves of the nights give the levels. */
        size_t half = (sample.count + 1) / 2;
        trend.first_level = exp(median_of(sample.y, half));
        trend.latest_level = exp(median_of(sample.y + sample.count - half, half));
    }
    if (sample.count >= 2 * sample.lasting)
        judge(&sample, nights, threshold, &trend);
    for (size_t i = 0; !trend.judged && i < count; i++)
        if (fabs(nights[i].level / trend.latest_level - 1) < PLAIN_OUTLIER)
            nights[i].outlier = false;
    judge_failure(nights, count, &trend);
    free(sample.night);
    free(sample.y);
    free(sample.x);
    return trend;
}
