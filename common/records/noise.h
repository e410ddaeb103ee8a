/* The noise model, from which every interval, tie and verdict follows. A visit is one point: one
 * size, sampled without a break. The logarithm of its mean latency is
 *
 *     the size's true value + its process's effect + its moment's effect + the mean of its samples'
 *
 * A round is one task in which sizes take turns. Its visits share the effect of their process and
 * device, so that effect drops out when sizes are compared. Deviations, errors and margins are
 * relative. A margin is half of a 95% interval. */
#ifndef BATCHSWEEP_RECORDS_NOISE_H
#define BATCHSWEEP_RECORDS_NOISE_H

#include "common/records/samples.h"

/* A difference of this many standard errors is clear: chance gives it one time in twenty. */
#define NOISE_CLEAR 2.0
/* A smaller change of speed is not worth waiting for, or another size. */
#define NOISE_NEGLIGIBLE 0.005
/* No sample is taken to be more exact than this, so that weights stay finite. */
#define NOISE_MIN_ERROR 1e-4
/* How far two devices of a class may differ: the health check is sure to find one that is slower.
 */
#define NOISE_DEVICE_MARGIN 0.1

/* A curve's three standard deviations. The last two are 0 unless a size was visited twice. */
struct noise {
    double sample, moment, process;
    double freedom; /* behind the last two */
    bool drifts;    /* clearly, and by enough to matter */
};

/* What the visits of one size say together. */
struct estimate {
    double mean_ms;
    double sample_margin; /* of the samples alone */
    double paired_drift;  /* the error that moments and processes add against the other sizes */
    double paired_error;  /* the same, with that of the samples */
    double moments;       /* independent ones that the visits span */
    size_t rounds;        /* that the size took part in */
};

/* Takes usable points that are sorted by batch and then stage, and fills in an estimate for each
 * size among them. */
struct noise noise_fit(const struct point *const *points, size_t count, struct estimate *estimates);

/* The deviation between two visits in different processes, beyond that of their samples. */
double noise_drift(const struct noise *noise);

/* The margin of a size's true throughput, and of its ratio to other sizes of its curve. */
double noise_margin(const struct noise *noise, const struct estimate *estimate);
double noise_paired_margin(const struct estimate *estimate);

/* Whether a ratio of two speeds is within that margin. However wide the margin of a few samples is,
 * speeds that are over a factor of two apart never tie. */
bool noise_ties(double ratio, double margin);

/* The estimate from one visit. */
struct estimate noise_of_visit(const struct point *point);

/* Whether building the point's size took over half a second, and longer than a scan samples it. */
static inline bool point_is_dear(const struct point *point) {
    return point->compile_ms > 500 && point->compile_ms > 8 * point->mean_ms;
}

/* Whether the point was stopped during its warm-up, so that its throughput is too low. */
static inline bool point_left_cold(const struct point *point) {
    return (point->flags & FLAG_UNSETTLED) && point->samples_kept == 1;
}

#endif
