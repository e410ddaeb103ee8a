/* Curves are paired by identity, and judged by their throughput at the baseline's recommended
 * batch. A change counts only if it exceeds both the threshold and the noise. The noise combines
 * the two confidence intervals, the spread between processes, and the spread between devices. */
#include "coordinator/compare/compare.h"

#include <inttypes.h>
#include <math.h>

#include "common/records/recommend.h"
#include "common/records/stats.h"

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

static double margin_of(const struct batch_stats *size) {
    return fmax(log(size->interval_high / size->interval_low) / 2, 0);
}

/* The 95% margin of the log of the speedup. Each interval covers only one process on one device,
 * so the spread between processes, and between devices if those differ, is added to it. */
static double noise_between(const struct batch_stats *base, const struct batch_stats *now,
                            double spread, double device_spread) {
    bool same_devices = text_equal(base->point->device, now->point->device) &&
                        text_equal(base->point->members, now->point->members);
    double each_side = hypot(spread, same_devices ? 0 : device_spread);
    return hypot(hypot(margin_of(base), margin_of(now)), stats_t95(INFINITY) * M_SQRT2 * each_side);
}

static void judge_speed(struct change *change, const struct batch_stats *base,
                        const struct batch_stats *now, const struct compare_settings *settings,
                        double device_spread) {
    change->batch = base->batch;
    change->points[SIDE_BASE] = base->point;
    change->points[SIDE_NEW] = now->point;
    change->throughputs[SIDE_BASE] = base->throughput;
    change->throughputs[SIDE_NEW] = now->throughput;
    change->speedup = now->throughput / base->throughput;
    change->noise = expm1(noise_between(base, now, settings->spread, device_spread));
    change->verdict = COMPARE_SAME;
    if (!(fabs(change->speedup - 1) > settings->threshold))
        return;
    if (fmax(change->speedup, 1 / change->speedup) > 1 + change->noise)
        change->verdict = change->speedup < 1 ? COMPARE_SLOWER : COMPARE_FASTER;
    else
        add_note(change, "within the noise");
}

static void judge_sizes(struct change *change, const struct recommendation *base,
                        const struct recommendation *now, const struct compare_settings *settings,
                        double device_spread) {
    const struct curve *curve = change->curves[SIDE_NEW];
    const struct point *broken = find_break(curve, base, now);
    int64_t wanted = (base->recommended ? base->recommended : base->best)->batch;
    int64_t batch = nearest_shared(base, now, wanted);
    /* Another size may stand in only if the new search finished without a failure. */
    if (batch != wanted && (broken || curve->status == CURVE_PARTIAL))
        batch = 0;
    change->verdict = COMPARE_MISSING;
    if (batch)
        judge_speed(change, recommend_size_at(base, batch), recommend_size_at(now, batch), settings,
                    device_spread);
    if (broken) {
        change->verdict = COMPARE_BROKEN;
        add_note(change, "batch %" PRId64 " %s", broken->batch, failure_notes[broken->status]);
    } else if (curve->status == CURVE_FAILED) {
        change->verdict = COMPARE_BROKEN;
        add_note(change, "it now fails%s%s", *curve->message ? ": " : "", curve->message);
    } else if (batch != wanted) {
        add_note(change, "%sbatch %" PRId64 " was not measured again",
                 curve->status == CURVE_PARTIAL ? "unfinished: " : "", wanted);
    }
}

/* `device_spread` is the standard deviation between the devices of the class, as a ratio. */
static void judge_curves(struct change *change, const struct compare_settings *settings,
                         double device_spread) {
    const struct curve *base_curve = change->curves[SIDE_BASE], *curve = change->curves[SIDE_NEW];
    struct recommendation base, now;
    recommend(&base_curve->points, base_curve->latency_budget_ms, &base);
    recommend(&curve->points, NAN, &now);
    if (base.best) {
        judge_sizes(change, &base, &now, settings, device_spread);
    } else {
        change->verdict = now.best ? COMPARE_ADDED : COMPARE_SAME;
        add_note(change, "no usable point %s", now.best ? "in the baseline" : "on either side");
    }
    if (!text_equal(base_curve->content, curve->content))
        add_note(change, "its files changed");
    if (!text_equal(base_curve->settings, curve->settings))
        add_note(change, "its settings changed");
    recommendation_free(&now);
    recommendation_free(&base);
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

static void judge_pairs(struct comparison *comparison, const struct compare_settings *settings) {
    const struct compare_input *inputs = comparison->inputs;
    struct map slow[SIDE_COUNT] = {0}, spread_by_class = {0};
    for (enum compare_side side = SIDE_BASE; side < SIDE_COUNT; side++)
        for (size_t i = 0; i < inputs[side].devices.count; i++)
            if (inputs[side].devices.at[i].slow)
                map_put(&slow[side], inputs[side].devices.at[i].device->device, slow);
    double *spreads = memory_new(comparison->changes.count, sizeof *spreads);
    for (size_t i = 0; i < comparison->changes.count; i++) {
        struct change *change = &comparison->changes.at[i];
        if (!change->curves[SIDE_BASE] || !change->curves[SIDE_NEW])
            continue;
        const char *device_class = compare_subject(change)->device_class;
        double *spread = map_get(&spread_by_class, device_class);
        if (!spread) {
            spread = &spreads[i];
            *spread = fmax(spread_of_class(inputs, device_class), settings->spread);
            map_put(&spread_by_class, device_class, spread);
        }
        judge_curves(change, settings, *spread);
        for (enum compare_side side = SIDE_BASE; side < SIDE_COUNT; side++)
            if (change->batch && map_get(&slow[side], change->points[side]->device))
                add_note(change, "%s ran on the slow device %s",
                         side == SIDE_BASE ? "the baseline" : "it", change->points[side]->device);
    }
    free(spreads);
    map_free(&spread_by_class);
    map_free(&slow[SIDE_BASE]);
    map_free(&slow[SIDE_NEW]);
}

static struct change unjudged(const struct curve *base, const struct curve *now) {
    return (struct change){.curves = {base, now},
                           .verdict = base ? COMPARE_MISSING : COMPARE_ADDED,
                           .throughputs = {NAN, NAN},
                           .speedup = NAN,
                           .noise = NAN};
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
