/* Curves are paired by identity, and judged by their throughput at the baseline's recommended
 * batch. A change counts only if it exceeds both the threshold and the noise. Its error follows
 * from the noise model (common/records/noise.h) and the spread between devices. The more curves a
 * file has, the more errors a change must exceed, by Holm's method. */
#include "coordinator/compare/compare.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>

#include "common/records/recommend.h"
#include "common/records/stats.h"
#include "common/util/sort.h"

/* The chance that two files of unchanged curves give any verdict but `same`: a nightly check is
 * wrong about once in two months. */
#define FALSE_ALARMS 0.02
/* A change that is this many errors past its limit is found four times in five. */
#define POWER_ERRORS 0.84

const char *const compare_verdict_names[] = {"same",  "faster",  "slower", "broken",
                                             "added", "missing", NULL};

static const char *const failure_notes[] = {
    [POINT_OOM] = "is now out of memory",       [POINT_CRASHED] = "now crashes",
    [POINT_TIMEOUT] = "now times out",          [POINT_FAILED] = "now fails",
    [POINT_WRONG] = "now gives a wrong output",
};

#define add_note(change, ...) text_add_item(&(change)->note, "; ", __VA_ARGS__)

/* The smallest batch that ran in the baseline and now fails. A crash or the like also counts at a
 * size that the baseline skipped, because it ends the search before the larger sizes. */
static const struct point *find_break(const struct curve *curve, const struct recommendation *base,
                                      const struct recommendation *now) {
    const struct point *smallest = NULL;
    int64_t base_largest = base->sizes.at[base->sizes.count - 1].batch;
    for (size_t i = 0; i < curve->points.count; i++) {
        const struct point *point = curve->points.at[i];
        if (point->role == ROLE_SURPLUS || point_usable(point) ||
            recommend_size_at(now, point->batch))
            continue;
        bool lost = point_ran(point) ? recommend_size_at(base, point->batch) != NULL
                                     : point->batch <= base_largest;
        if (lost && (!smallest || point->batch < smallest->batch))
            smallest = point;
    }
    return smallest;
}

/* The batch nearest to the wanted one that both sides have; 0 if they share none. */
static int64_t nearest_shared(const struct recommendation *base, const struct recommendation *now,
                              int64_t wanted) {
    int64_t nearest = 0;
    double least = INFINITY;
    for (size_t i = 0; i < base->sizes.count; i++) {
        int64_t batch = base->sizes.at[i].batch;
        double distance = fabs(log((double)batch / (double)wanted));
        if (distance <= least && recommend_size_at(now, batch)) {
            least = distance;
            nearest = batch;
        }
    }
    return nearest;
}

static void take_speeds(struct change *change, const struct recommendation *sides, int64_t batch) {
    change->batch = batch;
    for (enum compare_side side = SIDE_BASE; side < SIDE_COUNT; side++) {
        const struct batch_stats *size = recommend_size_at(&sides[side], batch);
        change->points[side] = size->point;
        change->throughputs[side] = size->throughput;
        change->ttft_ms[side] = size->ttft_ms;
        change->tpot_ms[side] = size->tpot_ms;
        change->estimates[side] = size->estimate;
        change->noises[side] = sides[side].noise;
    }
    change->speedup = change->throughputs[SIDE_NEW] / change->throughputs[SIDE_BASE];
    change->verdict = COMPARE_SAME;
}

static void judge_sizes(struct change *change, const struct recommendation *sides) {
    const struct recommendation *base = &sides[SIDE_BASE], *now = &sides[SIDE_NEW];
    const struct curve *curve = change->curves[SIDE_NEW];
    const struct point *broken = find_break(curve, base, now);
    int64_t wanted = (base->recommended ? base->recommended : base->best)->batch;
    int64_t batch = nearest_shared(base, now, wanted);
    /* Another size may stand in only if the new search finished without a failure. */
    if (batch != wanted && (broken || curve->status == CURVE_PARTIAL))
        batch = 0;
    change->verdict = COMPARE_MISSING;
    if (batch)
        take_speeds(change, sides, batch);
    if (broken) {
        change->verdict = COMPARE_BROKEN;
        add_note(change, "batch %" PRId64 " %s", broken->batch, failure_notes[broken->status]);
    } else if (curve->status == CURVE_FAILED) {
        change->verdict = COMPARE_BROKEN;
        add_note(change, "it now fails%s%s", *curve->message ? ": " : "", curve->message);
    } else if (batch != wanted) {
        add_note(change, "%sbatch %" PRId64 " was not measured again%s",
                 curve->status == CURVE_PARTIAL ? "unfinished: " : "", wanted,
                 batch ? ", so another is compared" : "");
    }
}

/* Gives every verdict but `faster` and `slower`, which depend on the other curves. */
static void judge_curves(struct change *change) {
    const struct curve *base_curve = change->curves[SIDE_BASE], *curve = change->curves[SIDE_NEW];
    struct recommendation sides[SIDE_COUNT];
    recommend(&base_curve->points, budget_of_curve(base_curve), &sides[SIDE_BASE]);
    recommend(&curve->points, BUDGET_NONE, &sides[SIDE_NEW]);
    bool works = sides[SIDE_NEW].best;
    if (sides[SIDE_BASE].best) {
        judge_sizes(change, sides);
    } else {
        change->verdict = works ? COMPARE_ADDED : COMPARE_SAME;
        add_note(change, "no usable point %s", works ? "in the baseline" : "on either side");
    }
    if (!text_equal(base_curve->content, curve->content))
        add_note(change, "its files changed");
    if (!text_equal(base_curve->settings, curve->settings))
        add_note(change, "its settings changed");
    recommendation_free(&sides[SIDE_NEW]);
    recommendation_free(&sides[SIDE_BASE]);
}

/* The standard deviation of the log slowdowns of the class's healthy devices, on both sides. */
static double spread_of_class(const struct compare_input *inputs, const char *device_class) {
    double sum_of_squares = 0, count = 0;
    for (enum compare_side side = SIDE_BASE; side < SIDE_COUNT; side++) {
        for (size_t i = 0; i < inputs[side].devices.count; i++) {
            const struct compare_device *tested = &inputs[side].devices.at[i];
            if (!tested->slow && text_equal(tested->device->device_class, device_class)) {
                sum_of_squares += pow(log(tested->slowdown), 2);
                count++;
            }
        }
    }
    return count > 1 ? sqrt(sum_of_squares / (count - 1)) : 0;
}

/* The changes that have a speedup. */
struct tests {
    struct change **at;
    size_t count, capacity;
};

static int by_class(const void *left, const void *right) {
    return strcmp(compare_subject(*(struct change *const *)left)->device_class,
                  compare_subject(*(struct change *const *)right)->device_class);
}

/* The two sides' drifts together, so that a side without a second visit gets the other's. */
static double drift_of(const struct change *change) {
    const struct noise *base = &change->noises[SIDE_BASE], *now = &change->noises[SIDE_NEW];
    return sqrt(
        (base->freedom * pow(noise_drift(base), 2) + now->freedom * pow(noise_drift(now), 2)) /
        fmax(base->freedom + now->freedom, 1));
}

/* Curves of one class share their hosts, so one that happened to see little drift is taken to have
 * had the usual one. */
static void find_errors(struct change **changes, size_t count, const struct compare_input *inputs,
                        double spread) {
    struct series drifts = {0};
    double class_freedom = 0;
    for (size_t i = 0; i < count; i++) {
        double freedom =
            changes[i]->noises[SIDE_BASE].freedom + changes[i]->noises[SIDE_NEW].freedom;
        if (freedom > 0)
            vec_push(&drifts, drift_of(changes[i]));
        class_freedom += freedom;
    }
    double usual = drifts.count ? stats_lower_median(drifts.at, drifts.count) : 0;
    free(drifts.at);
    /* The devices were measured at different moments, so their spread includes the drift. */
    double devices = spread_of_class(inputs, compare_subject(changes[0])->device_class);
    double device_variance = fmax(devices * devices - usual * usual, spread * spread);
    for (size_t i = 0; i < count; i++) {
        struct change *change = changes[i];
        const struct point *base = change->points[SIDE_BASE], *now = change->points[SIDE_NEW];
        bool same_devices =
            text_equal(base->device, now->device) && text_equal(base->members, now->members);
        double known = 2 * (pow(spread, 2) + (same_devices ? 0 : device_variance));
        double estimated = 0;
        for (enum compare_side side = SIDE_BASE; side < SIDE_COUNT; side++) {
            known += pow(change->estimates[side].sample_margin / stats_t95(INFINITY), 2);
            estimated += pow(fmax(drift_of(change), usual), 2) / change->estimates[side].moments;
        }
        change->error = sqrt(known + estimated);
        /* Satterthwaite's rule: only the drift is estimated from few values. */
        change->freedom = estimated > 0 ? class_freedom * pow(1 + known / estimated, 2) : INFINITY;
        change->noise = expm1(stats_t95(change->freedom) * change->error);
    }
}

static double errors_of(const struct change *change) {
    return fabs(log(change->speedup)) / fmax(change->error, DBL_MIN);
}

static int by_evidence(const void *left, const void *right) {
    return ORDER(errors_of(*(struct change *const *)right),
                 errors_of(*(struct change *const *)left));
}

/* Holm's method: the clearest change shares the chance of a false alarm with all the others, the
 * next with one fewer, and so on until one is not clear. */
static void judge_speeds(struct tests tests, double threshold) {
    qsort(tests.at, tests.count, sizeof *tests.at, by_evidence);
    size_t unclear = tests.count;
    for (size_t i = 0; i < tests.count; i++) {
        struct change *change = tests.at[i];
        double limit = stats_t(FALSE_ALARMS / (double)unclear, change->freedom);
        bool clear = errors_of(change) > limit;
        unclear -= clear;
        change->detectable_change = fmax(threshold, expm1((limit + POWER_ERRORS) * change->error));
        if (change->verdict != COMPARE_SAME || !(fabs(change->speedup - 1) > threshold))
            continue;
        if (clear)
            change->verdict = change->speedup < 1 ? COMPARE_SLOWER : COMPARE_FASTER;
        else
            add_note(change, "within the noise");
    }
}

static void note_slow_devices(struct tests tests, const struct compare_input *inputs) {
    for (enum compare_side side = SIDE_BASE; side < SIDE_COUNT; side++) {
        struct map slow = {0};
        for (size_t i = 0; i < inputs[side].devices.count; i++)
            if (inputs[side].devices.at[i].slow)
                map_put(&slow, inputs[side].devices.at[i].device->device, &slow);
        for (size_t i = 0; i < tests.count; i++)
            if (map_get(&slow, tests.at[i]->points[side]->device))
                add_note(tests.at[i], "%s ran on the slow device %s",
                         side == SIDE_BASE ? "the baseline" : "it",
                         tests.at[i]->points[side]->device);
        map_free(&slow);
    }
}

static void judge_pairs(struct comparison *comparison, const struct compare_settings *settings) {
    struct tests tests = {0};
    for (size_t i = 0; i < comparison->changes.count; i++) {
        struct change *change = &comparison->changes.at[i];
        if (change->curves[SIDE_BASE] && change->curves[SIDE_NEW])
            judge_curves(change);
        if (change->batch)
            vec_push(&tests, change);
    }
    if (!tests.count)
        return;
    qsort(tests.at, tests.count, sizeof *tests.at, by_class);
    for (size_t first = 0, end = 0; first < tests.count; first = end) {
        while (end < tests.count && by_class(&tests.at[first], &tests.at[end]) == 0)
            end++;
        find_errors(tests.at + first, end - first, comparison->inputs, settings->spread);
    }
    judge_speeds(tests, settings->threshold);
    note_slow_devices(tests, comparison->inputs);
    free(tests.at);
}

static struct change unjudged(const struct curve *base, const struct curve *now) {
    return (struct change){.curves = {base, now},
                           .verdict = base ? COMPARE_MISSING : COMPARE_ADDED,
                           .throughputs = {NAN, NAN},
                           .ttft_ms = {NAN, NAN},
                           .tpot_ms = {NAN, NAN},
                           .speedup = NAN,
                           .noise = NAN,
                           .detectable_change = NAN};
}

static struct map by_identity(const struct curves *curves) {
    struct map map = {0};
    for (size_t i = 0; i < curves->count; i++) {
        char *identity = curve_identity(curves->at[i]);
        map_put(&map, identity, curves->at[i]);
        free(identity);
    }
    return map;
}

static const struct curve *counterpart(const struct map *others, const struct curve *curve) {
    char *identity = curve_identity(curve);
    const struct curve *other = map_get(others, identity);
    free(identity);
    return other;
}

static void pair_curves(const struct curves *base, const struct curves *now,
                        struct comparison *comparison) {
    struct map in_base = by_identity(base), in_new = by_identity(now);
    for (size_t i = 0; i < base->count; i++)
        vec_push(&comparison->changes, unjudged(base->at[i], counterpart(&in_new, base->at[i])));
    for (size_t i = 0; i < now->count; i++)
        if (!counterpart(&in_base, now->at[i]))
            vec_push(&comparison->changes, unjudged(NULL, now->at[i]));
    map_free(&in_new);
    map_free(&in_base);
}

void compare_make(const struct compare_input inputs[SIDE_COUNT],
                  const struct compare_settings *settings, struct comparison *comparison) {
    *comparison = (struct comparison){.inputs = inputs};
    pair_curves(&inputs[SIDE_BASE].curves, &inputs[SIDE_NEW].curves, comparison);
    judge_pairs(comparison, settings);
    const struct results *base = &inputs[SIDE_BASE].results;
    for (size_t i = 0; i < base->runs.count && !comparison->shared_run; i++)
        comparison->shared_run =
            results_find(&inputs[SIDE_NEW].results, &run_type, base->runs.at[i]->id);
}

void compare_free(struct comparison *comparison) {
    for (size_t i = 0; i < comparison->changes.count; i++)
        free(comparison->changes.at[i].note.data);
    free(comparison->changes.at);
}
