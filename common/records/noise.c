#include "common/records/noise.h"

#include <math.h>

#include "common/records/stats.h"
#include "common/records/strategy.h"

/* Visits within this time count as one moment. A run cannot measure a drift that is slower than
 * itself, so this is assumed: shared hosts change their speed over a few seconds. */
#define MOMENT_MS 8000.0
/* A drift matters from here on. A part of a moment shows only the root of that part of it. */
#define MIN_DRIFT 0.025
/* A sweep that is shorter than a moment counts as at least this part of one. */
#define MIN_MOMENTS 0.25

struct visit {
    const struct point *point;
    size_t round;           /* its stage, or 0 if it is in none */
    double value, variance; /* against the size's first visit; from its samples */
};

struct visits {
    struct visit *at;
    size_t count;
};

static double latency_of(const struct point *point) {
    return isnan(point->mean_ms) ? 1000.0 * point->batch / point->throughput : point->mean_ms;
}

struct estimate noise_of_visit(const struct point *point) {
    /* One sample is trusted to within a factor of two, and more samples cannot say less. */
    double margin =
        fmin(fmax((point->interval_high - point->interval_low) / 2 / point->throughput, 0), 1);
    return (struct estimate){latency_of(point), margin, .moments = 1};
}

static double sample_variance(const struct point *point) {
    return point->stdev_ms > 0 ? pow(point->stdev_ms / point->mean_ms, 2) : 0;
}

/* A visit's weight is capped, or the longest would speak for all sizes. */
static double sample_deviation(const struct point *const *points, size_t count) {
    double sum = 0, weights = 0;
    for (size_t i = 0; i < count; i++) {
        double weight = fmin(fmax(points[i]->samples_kept - 1.0, 0), STATS_KNOWN_WEIGHT);
        sum += weight * sample_variance(points[i]);
        weights += weight;
    }
    return weights > 0 ? sqrt(sum / weights) : 0;
}

static struct visits visits_of(const struct point *const *points, size_t count, double sample) {
    struct visits visits = {memory_new(count, sizeof *visits.at), count};
    for (size_t i = 0, first = 0; i < count; i++) {
        const struct point *point = points[i];
        if (point->batch != points[first]->batch)
            first = i;
        double kept = fmax(point->samples_kept, 1);
        double blend =
            ((kept - 1) * sample_variance(point) + STATS_KNOWN_WEIGHT * sample * sample) /
            (kept - 1 + STATS_KNOWN_WEIGHT);
        double value = i == first ? 0 : log(latency_of(point) / latency_of(points[first]));
        /* A visit that ended cold says next to nothing of the steady latency. */
        double variance =
            point_left_cold(point) ? 1 : (blend + NOISE_MIN_ERROR * NOISE_MIN_ERROR) / kept;
        size_t round = stage_is_round(point->stage) ? point->stage : 0;
        visits.at[i] = (struct visit){point, round, value, variance};
    }
    return visits;
}

struct scatter {
    double variance, freedom;
    bool is_clear; /* the samples alone would seldom give so much */
};

/* The variance between the visits of a size, or of a size within a round, beyond that of their
 * samples: DerSimonian and Laird's estimate. A sustained run differs by design, and is left out. */
static struct scatter scatter_of(struct visits visits, bool within_rounds) {
    double excess = 0, scale = 0, freedom = 0;
    for (size_t first = 0, end; first < visits.count; first = end) {
        const struct visit *head = &visits.at[first];
        double weights = 0, weight_squares = 0, sum = 0, squares = 0, count = 0;
        for (end = first; end < visits.count; end++) {
            const struct visit *visit = &visits.at[end];
            if (visit->point->batch != head->point->batch ||
                (within_rounds && visit->round != head->round))
                break;
            if (visit->point->flags & FLAG_SUSTAINED || (within_rounds && !visit->round))
                continue;
            double weight = 1 / visit->variance;
            weights += weight;
            weight_squares += weight * weight;
            sum += weight * visit->value;
            squares += weight * visit->value * visit->value;
            count++;
        }
        if (count < 2)
            continue;
        excess += squares - sum * sum / weights - (count - 1);
        scale += weights - weight_squares / weights;
        freedom += count - 1;
    }
    return (struct scatter){excess > 0 ? excess / scale : 0, freedom,
                            excess > NOISE_CLEAR * sqrt(2 * freedom)};
}

/* Against the other sizes, a visit outside a round also carries its process's effect. */
static double weight_of(const struct noise *noise, const struct visit *visit) {
    double process = visit->round ? 0 : noise->process;
    return 1 / (visit->variance + noise->moment * noise->moment + process * process);
}

/* The visits of the size that starts at `first`. */
static struct visits size_at(struct visits visits, size_t first) {
    size_t end = first;
    while (end < visits.count && visits.at[end].point->batch == visits.at[first].point->batch)
        end++;
    return (struct visits){visits.at + first, end - first};
}

/* The weighted mean of one size's visits, less their rounds' effects. */
static double mean_of(const struct noise *noise, struct visits size, const double *effects,
                      double *weights) {
    double sum = *weights = 0;
    for (const struct visit *visit = size.at; visit < size.at + size.count; visit++) {
        *weights += weight_of(noise, visit);
        sum += weight_of(noise, visit) * (visit->value - effects[visit->round]);
    }
    return sum / *weights;
}

/* Solves for each round's effect by least squares, with the sizes' values eliminated. An effect is
 * shrunk towards 0 as far as processes are alike. `effects` starts as zeros. */
static void fit_effects(const struct noise *noise, struct visits visits, double *effects) {
    double matrix[STAGE_PAIR][STAGE_PAIR] = {0}, sums[STAGE_PAIR] = {0};
    for (struct visits size = size_at(visits, 0); size.count;
         size = size_at(visits, size.at + size.count - visits.at)) {
        double weights, mean = mean_of(noise, size, effects, &weights), in[STAGE_PAIR] = {0};
        for (const struct visit *visit = size.at; visit < size.at + size.count; visit++) {
            in[visit->round] += weight_of(noise, visit);
            sums[visit->round] += weight_of(noise, visit) * (visit->value - mean);
        }
        for (size_t i = 1; i < STAGE_PAIR; i++)
            for (size_t j = 1; in[i] > 0 && j < STAGE_PAIR; j++)
                matrix[i][j] += in[i] * ((i == j) - in[j] / weights);
    }
    for (size_t i = 1; i < STAGE_PAIR; i++) {
        matrix[i][i] += 1 / (noise->process * noise->process);
        for (size_t row = i + 1; row < STAGE_PAIR; row++) {
            double factor = matrix[row][i] / matrix[i][i];
            for (size_t j = i; factor != 0 && j < STAGE_PAIR; j++)
                matrix[row][j] -= factor * matrix[i][j];
            sums[row] -= factor * sums[i];
        }
    }
    for (size_t i = STAGE_PAIR - 1; i > 0; i--) {
        for (size_t j = i + 1; j < STAGE_PAIR; j++)
            sums[i] -= matrix[i][j] * effects[j];
        effects[i] = sums[i] / matrix[i][i];
    }
}

struct rounds {
    double effects[STAGE_PAIR], ms[STAGE_PAIR];
    double total_ms; /* with the visits that are in no round */
};

static struct estimate estimate_of(const struct noise *noise, struct visits visits,
                                   const struct rounds *rounds) {
    double weights, mean = mean_of(noise, visits, rounds->effects, &weights);
    struct estimate estimate = {.mean_ms = latency_of(visits.at->point) * exp(mean),
                                .paired_error = sqrt(1 / weights)};
    double margins = 0, variance = 0;
    for (size_t i = 0; i < visits.count; i++) {
        const struct visit *visit = &visits.at[i];
        double share = weight_of(noise, visit) / weights;
        margins += pow(share * noise_of_visit(visit->point).sample_margin, 2);
        /* How far a sustained run lies from the rest is not noise, but it is still a doubt. */
        if (visit->point->flags & FLAG_SUSTAINED && share < 1)
            margins += pow(NOISE_CLEAR * (visit->value - mean), 2) * share / (1 - share);
        variance += share * share * visit->variance;
        if (visit->round && (i == 0 || visit->round != visit[-1].round)) {
            estimate.moments += fmin(rounds->ms[visit->round] / MOMENT_MS, 0.5);
            estimate.rounds++;
        }
    }
    estimate.sample_margin = sqrt(margins);
    /* A short sweep has seen only a part of the drift, which then counts for more. */
    double seen = rounds->total_ms / MOMENT_MS;
    estimate.moments = fmax(estimate.moments, fmin(fmax(seen, MIN_MOMENTS), 1));
    if (noise->drifts && noise_drift(noise) > MIN_DRIFT)
        estimate.paired_drift = sqrt(fmax(1 / weights - variance, 0));
    return estimate;
}

struct noise noise_fit(const struct point *const *points, size_t count,
                       struct estimate *estimates) {
    struct noise noise = {.sample = sample_deviation(points, count)};
    struct visits visits = visits_of(points, count, noise.sample);
    struct scatter total = scatter_of(visits, false);
    double moment = fmin(scatter_of(visits, true).variance, total.variance);
    noise.moment = sqrt(moment);
    noise.process = sqrt(total.variance - moment);
    struct rounds rounds = {0};
    for (const struct visit *visit = visits.at; visit < visits.at + count; visit++) {
        double ms = fmax(visit->point->samples_taken, 1) * latency_of(visit->point);
        noise.freedom += visit->round && rounds.ms[visit->round] == 0;
        rounds.ms[visit->round] += ms;
        rounds.total_ms += ms;
    }
    /* The visits of a round are close in time, so each round is one degree of freedom. The scan's
     * start and end add two, and a lone revisit counts as a round. */
    noise.freedom = total.freedom ? fmax(noise.freedom, 1) + 2 : 0;
    double watched = fmin((rounds.total_ms - rounds.ms[0]) / MOMENT_MS, 1);
    noise.drifts = total.is_clear && total.variance > MIN_DRIFT * MIN_DRIFT * watched;
    if (noise.process > 0)
        fit_effects(&noise, visits, rounds.effects);
    for (struct visits size = size_at(visits, 0); size.count;
         size = size_at(visits, size.at + size.count - visits.at))
        *estimates++ = estimate_of(&noise, size, &rounds);
    free(visits.at);
    return noise;
}

double noise_drift(const struct noise *noise) {
    return hypot(noise->moment, noise->process);
}

double noise_margin(const struct noise *noise, const struct estimate *estimate) {
    double drift = stats_t95(noise->freedom) * noise_drift(noise) / sqrt(estimate->moments);
    return fmin(hypot(estimate->sample_margin, drift), 1);
}

double noise_paired_margin(const struct estimate *estimate) {
    return hypot(estimate->sample_margin, NOISE_CLEAR * estimate->paired_drift);
}

bool noise_ties(double ratio, double margin) {
    return fabs(log(ratio)) <= fmin(margin, M_LN2);
}
