#include "coordinator/compare/compare_curve.h"

#include <inttypes.h>
#include <math.h>

#include "common/records/recommend.h"
#include "common/records/stats.h"

static const char *const breaks[] = {
    [POINT_OOM] = "is now out of memory",       [POINT_CRASHED] = "now crashes",
    [POINT_TIMEOUT] = "now times out",          [POINT_FAILED] = "now fails",
    [POINT_WRONG] = "now gives a wrong output",
};

void compare_note(struct change *change, const char *format, ...) {
    text_add(&change->note, change->note.length ? "; " : "");
    va_list args;
    va_start(args, format);
    text_vaddf(&change->note, format, args);
    va_end(args);
}

static int by_batch(const void *batch, const void *size) {
    int64_t a = *(const int64_t *)batch, b = ((const struct batch_stats *)size)->batch;
    return (a > b) - (a < b);
}

static const struct batch_stats *size_at(const struct recommendation *recommendation,
                                         int64_t batch) {
    if (!recommendation->sizes.count)
        return NULL;
    return bsearch(&batch, recommendation->sizes.at, recommendation->sizes.count,
                   sizeof *recommendation->sizes.at, by_batch);
}

/* The smallest batch that used to run and does no more. A failure that ends the climb also takes
 * every larger batch with it. */
static const struct point *find_break(const struct curve *curve, const struct recommendation *base,
                                      const struct recommendation *now) {
    const struct point *smallest = NULL;
    int64_t base_largest = base->sizes.at[base->sizes.count - 1].batch;
    for (size_t i = 0; i < curve->points.count; i++) {
        const struct point *point = curve->points.at[i];
        if (point->role == ROLE_SURPLUS || point_usable(point) || size_at(now, point->batch))
            continue;
        bool lost =
            point_ran(point) ? size_at(base, point->batch) != NULL : point->batch <= base_largest;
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
        if (distance <= least && size_at(now, batch)) {
            least = distance;
            nearest = batch;
        }
    }
    return nearest;
}

static double margin_of(const struct batch_stats *size) {
    double margin = log(size->interval_high / size->interval_low) / 2;
    return margin > 0 ? margin : 0;
}

static bool on_same_devices(const struct point *a, const struct point *b) {
    return text_equal(a->device, b->device) && text_equal(a->members, b->members);
}

/* As a logarithm. An interval knows only the samples of its own process on its own card. */
static double noise_between(const struct batch_stats *base, const struct batch_stats *now,
                            double spread, double card_spread) {
    double each_side = hypot(spread, on_same_devices(base->point, now->point) ? 0 : card_spread);
    return hypot(hypot(margin_of(base), margin_of(now)), stats_t95(INFINITY) * M_SQRT2 * each_side);
}

static void judge_speed(struct change *change, const struct batch_stats *base,
                        const struct batch_stats *now, const struct compare_settings *settings,
                        double card_spread) {
    change->batch = base->batch;
    change->points[SIDE_BASE] = base->point;
    change->points[SIDE_NEW] = now->point;
    change->throughputs[SIDE_BASE] = base->throughput;
    change->throughputs[SIDE_NEW] = now->throughput;
    change->speedup = now->throughput / base->throughput;
    change->noise = expm1(noise_between(base, now, settings->spread, card_spread));
    change->verdict = COMPARE_SAME;
    if (!(fabs(change->speedup - 1) > settings->threshold))
        return;
    if (fmax(change->speedup, 1 / change->speedup) > 1 + change->noise)
        change->verdict = change->speedup < 1 ? COMPARE_SLOWER : COMPARE_FASTER;
    else
        compare_note(change, "within the noise");
}

static void judge_sizes(struct change *change, const struct recommendation *base,
                        const struct recommendation *now, const struct compare_settings *settings,
                        double card_spread) {
    const struct curve *curve = change->curves[SIDE_NEW];
    const struct point *broken = find_break(curve, base, now);
    int64_t wanted = (base->recommended ? base->recommended : base->best)->batch;
    int64_t batch = nearest_shared(base, now, wanted);
    /* A finished search may end elsewhere; an unfinished or a broken one did not get there. */
    if (batch != wanted && (broken || curve->status == CURVE_PARTIAL))
        batch = 0;
    change->verdict = COMPARE_MISSING;
    if (batch)
        judge_speed(change, size_at(base, batch), size_at(now, batch), settings, card_spread);
    if (broken) {
        change->verdict = COMPARE_BROKEN;
        compare_note(change, "batch %" PRId64 " %s", broken->batch, breaks[broken->status]);
    } else if (curve->status == CURVE_FAILED) {
        change->verdict = COMPARE_BROKEN;
        compare_note(change, "it now fails%s%s", *curve->message ? ": " : "", curve->message);
    } else if (batch != wanted) {
        compare_note(change, "%sbatch %" PRId64 " was not measured again",
                     curve->status == CURVE_PARTIAL ? "unfinished: " : "", wanted);
    }
}

void compare_curve(struct change *change, const struct compare_settings *settings,
                   double card_spread) {
    const struct curve *base_curve = change->curves[SIDE_BASE], *curve = change->curves[SIDE_NEW];
    struct recommendation base, now;
    recommend(&base_curve->points, base_curve->latency_budget_ms, &base);
    recommend(&curve->points, NAN, &now);
    if (base.best) {
        judge_sizes(change, &base, &now, settings, card_spread);
    } else {
        change->verdict = now.best ? COMPARE_ADDED : COMPARE_SAME;
        compare_note(change, "no usable point %s", now.best ? "in the baseline" : "on either side");
    }
    if (!text_equal(base_curve->content, curve->content))
        compare_note(change, "its files changed");
    if (!text_equal(base_curve->settings, curve->settings))
        compare_note(change, "its settings changed");
    recommendation_free(&now);
    recommendation_free(&base);
}
