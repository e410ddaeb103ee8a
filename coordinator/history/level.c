#include "coordinator/history/level.h"

#include <math.h>

#include "common/records/stats.h"
#include "common/util/sort.h"

enum {
    FIRST_NIGHTS = 2 * TREND_LASTING - 1 /* a median of so many ignores a bad night or two */
};

static int by_batch(const void *batch, const void *size) {
    return sort_by_integer(batch, &((const struct night_size *)size)->batch);
}

static const struct night_size *size_at(const struct night *night, int64_t batch) {
    return bsearch(&batch, night->sizes, night->size_count, sizeof *night->sizes, by_batch);
}

static double distance(double a, double b) {
    return fabs(log(a / b));
}

bool level_is_cut_off(const struct night *night, int64_t batch) {
    return night->size_count && night->failed.batch && night->failed.batch <= batch &&
           night->sizes[night->size_count - 1].batch < batch;
}

bool level_has_failed(const struct night *night) {
    return !night->size_count && night->status != CURVE_PARTIAL &&
           (night->failed.batch || night->status == CURVE_FAILED);
}

bool level_is_unrelated(const struct night *night) {
    return !night->source && night->size_count && night->status != CURVE_PARTIAL;
}

/* The size that the first nights recommended, as in `compare`. If that is one that few nights
 * tried, such as a size at the edge of a latency budget, it is the nearest that many did. */
static int64_t choose_batch(const struct night *const *nights, size_t count) {
    double recommended[FIRST_NIGHTS];
    size_t first = 0, most = 0;
    for (; first < count && first < FIRST_NIGHTS; first++)
        recommended[first] = (double)nights[first]->recommended_batch;
    double wanted = stats_lower_median(recommended, first);

    VEC(int64_t) batches = {0};
    for (size_t i = 0; i < count; i++)
        for (size_t j = 0; j < nights[i]->size_count; j++)
            vec_push(&batches, nights[i]->sizes[j].batch);
    batches.count = sort_distinct(batches.at, batches.count);
    size_t *tried = memory_new(batches.count, sizeof *tried);
    for (size_t j = 0; j < batches.count; j++) {
        for (size_t i = 0; i < count; i++)
            tried[j] +=
                size_at(nights[i], batches.at[j]) || level_is_cut_off(nights[i], batches.at[j]);
        most = tried[j] > most ? tried[j] : most;
    }
    int64_t chosen = 0;
    for (size_t j = 0; j < batches.count; j++)
        if (2 * tried[j] > most &&
            (!chosen || distance((double)batches.at[j], wanted) < distance((double)chosen, wanted)))
            chosen = batches.at[j];
    free(tried);
    free(batches.at);
    return chosen;
}

/* Unfinished nights have only their small sizes, so they choose only if no other can. */
static int64_t batch_of(const struct curve_history *curve, size_t from) {
    VEC(const struct night *) nights = {0};
    for (int unfinished = 0; unfinished < 2 && !nights.count; unfinished++)
        for (size_t i = from; i < curve->nights.count; i++)
            if (curve->nights.at[i]->size_count &&
                (curve->nights.at[i]->status == CURVE_PARTIAL) == unfinished)
                vec_push(&nights, curve->nights.at[i]);
    int64_t batch = nights.count ? choose_batch(nights.at, nights.count) : 0;
    free(nights.at);
    return batch;
}

/* The throughput at the curve's batch over that at another, on the nights that have both; NAN if
 * none has. */
static double usual_ratio(const struct curve_history *curve, int64_t batch) {
    VEC(double) ratios = {0};
    for (size_t i = 0; i < curve->nights.count; i++) {
        const struct night_size *own = size_at(curve->nights.at[i], curve->batch);
        const struct night_size *other = size_at(curve->nights.at[i], batch);
        if (own && other)
            vec_push(&ratios, own->throughput / other->throughput);
    }
    double ratio = ratios.count ? stats_quantile(ratios.at, ratios.count, 0.5) : NAN;
    free(ratios.at);
    return ratio;
}

/* A size that can no longer be reached is a real loss, so the level is the best that remains. */
static double best_remaining(struct night *night) {
    night->source = night->sizes;
    for (size_t i = 1; i < night->size_count; i++)
        if (night->sizes[i].throughput > night->source->throughput)
            night->source = &night->sizes[i];
    return night->source->throughput;
}

static double scaled_from_nearest(const struct curve_history *curve, struct night *night) {
    double level = NAN, least = INFINITY;
    /* From the largest down, since the nearest is most often there and each ratio costs a pass. */
    for (size_t i = night->size_count; i-- > 0;) {
        double away = distance((double)night->sizes[i].batch, (double)curve->batch);
        double ratio = away < least ? usual_ratio(curve, night->sizes[i].batch) : NAN;
        if (!isnan(ratio)) {
            least = away;
            night->source = &night->sizes[i];
            level = night->source->throughput * ratio;
        }
    }
    return level;
}

static double level_of(const struct curve_history *curve, struct night *night) {
    night->source = size_at(night, curve->batch);
    if (night->source)
        return night->source->throughput;
    if (night->status == CURVE_PARTIAL)
        return NAN;
    return level_is_cut_off(night, curve->batch) ? best_remaining(night)
                                                 : scaled_from_nearest(curve, night);
}

/* Gives all nights their levels, at the batch size that suits those from `from` on. Returns where
 * the curve begins anew, with enough nights for a verdict at other sizes; 0 if it does not. */
static size_t take_levels(struct curve_history *curve, size_t from) {
    size_t after_last_level = 0, unrelated = 0;
    curve->batch = batch_of(curve, from);
    for (size_t i = 0; i < curve->nights.count; i++) {
        struct night *night = curve->nights.at[i];
        curve->levels[i] = (struct trend_night){.time = night->started,
                                                .level = level_of(curve, night),
                                                .failed = level_has_failed(night)};
        if (night->source) {
            after_last_level = i + 1;
            unrelated = 0;
        }
        unrelated += level_is_unrelated(night);
    }
    return unrelated >= TREND_MIN_NIGHTS ? after_last_level : 0;
}

void level_nights(struct curve_history *curve) {
    curve->levels = memory_new(curve->nights.count, sizeof *curve->levels);
    for (size_t from = take_levels(curve, 0); from;)
        from = take_levels(curve, from);
}
