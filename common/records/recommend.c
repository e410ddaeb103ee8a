#include "common/records/recommend.h"

#include <math.h>
#include <string.h>

#include "common/records/stats.h"
#include "common/util/sort.h"

/* The interval from two or three samples can span orders of magnitude, which says only that the
 * samples are few. Speeds further apart than this are never called equal. */
#define MAX_TIED_RATIO 2.0

static double weight_of(const struct point *point) {
    return point->samples_kept > 0 ? point->samples_kept : 1;
}

static double latency_of(const struct point *point) {
    return isnan(point->mean_ms) ? 1000.0 * point->batch / point->throughput : point->mean_ms;
}

/* Half an interval's width, relative to the throughput; 0 if there is none. */
static double margin_of(double throughput, double low, double high) {
    return high > low ? (high - low) / 2 / throughput : 0;
}

/* Points of one size can differ by more than their intervals allow, since they ran in different
 * processes, devices and times. The excess widens the interval, as in a random-effects model. */
static double combined_margin(const struct point *const *points, size_t count, double total_weight,
                              double mean_ms) {
    double within = 0, expected = 0, seen = 0, concentration = 0;
    for (size_t i = 0; i < count; i++) {
        const struct point *point = points[i];
        double share = weight_of(point) / total_weight, offset = latency_of(point) / mean_ms - 1;
        double margin = margin_of(point->throughput, point->interval_low, point->interval_high);
        double error = margin / stats_t95(INFINITY);
        within += share * share * margin * margin;
        expected += share * (1 - share) * error * error;
        seen += share * offset * offset;
        concentration += share * share;
    }
    double between = fmax(seen - expected, 0) / (1 - concentration) * concentration;
    double factor = stats_t95(count);
    return sqrt(within + factor * factor * between);
}

static void combine_throughput(const struct point *const *points, size_t count,
                               struct batch_stats *size) {
    double total_weight = 0, excess_ms = 0, first_ms = latency_of(points[0]);
    for (size_t i = 0; i < count; i++) {
        total_weight += weight_of(points[i]);
        excess_ms += weight_of(points[i]) * (latency_of(points[i]) - first_ms);
    }
    size->mean_ms = first_ms + excess_ms / total_weight;
    size->throughput = 1000.0 * size->batch / size->mean_ms;
    double widening = 1 + combined_margin(points, count, total_weight, size->mean_ms);
    size->interval_low = size->throughput / widening;
    size->interval_high = size->throughput * widening;
}

/* The stored samples after the warm-up. */
static int64_t stored_tail(const struct point *point) {
    int64_t count = (int64_t)point->samples.count;
    return point->kept_first >= 0 && point->kept_first < count ? count - point->kept_first : 0;
}

static struct batch_stats combine(const struct point *const *points, size_t count) {
    const struct point *first = points[0];
    struct batch_stats size = {.batch = first->batch,
                               .throughput = first->throughput,
                               .interval_low = first->interval_low,
                               .interval_high = first->interval_high,
                               .mean_ms = latency_of(first),
                               .p50_ms = NAN,
                               .p99_ms = NAN,
                               .joules_per_item = NAN,
                               .point = first};
    double metered_ms = 0;
    for (size_t i = 0; i < count; i++) {
        const struct point *point = points[i];
        size.samples_kept += point->samples_kept;
        size.tail_samples += stored_tail(point) ? stored_tail(point) : point->samples_kept;
        if (point->samples_kept > size.point->samples_kept)
            size.point = point;
        if (point->memory_bytes > size.memory_bytes || !size.memory_limit_bytes)
            size.memory_limit_bytes = point->memory_limit_bytes;
        if (point->memory_bytes > size.memory_bytes)
            size.memory_bytes = point->memory_bytes;
        /* The power sensor is slow, so the longest run has the best figure. */
        if (!isnan(point->joules_per_item) && weight_of(point) * latency_of(point) > metered_ms) {
            metered_ms = weight_of(point) * latency_of(point);
            size.joules_per_item = point->joules_per_item;
        }
    }
    if (count > 1)
        combine_throughput(points, count, &size);
    return size;
}

static void combine_percentiles(const struct point *const *points, size_t count,
                                struct batch_stats *size) {
    bool from_samples = count > 1 || isnan(points[0]->p99_ms);
    for (size_t i = 0; i < count; i++)
        from_samples = from_samples && stored_tail(points[i]) > 0;
    if (!from_samples) {
        /* Without the samples, the highest of the points' p99 is the safe choice. */
        size->p50_ms = size->point->p50_ms;
        for (size_t i = 0; i < count; i++)
            size->p99_ms = fmax(size->p99_ms, points[i]->p99_ms);
        return;
    }
    double *tail = memory_resize(NULL, size->tail_samples, sizeof *tail);
    size_t filled = 0;
    for (size_t i = 0; i < count; i++) {
        const struct point *point = points[i];
        memcpy(tail + filled, point->samples.at + point->kept_first,
               stored_tail(point) * sizeof *tail);
        filled += stored_tail(point);
    }
    size->p50_ms = stats_quantile(tail, filled, 0.5);
    size->p99_ms = stats_quantile(tail, filled, 0.99);
    free(tail);
}

static bool within_budget(const struct batch_stats *size, double latency_budget_ms) {
    return isnan(latency_budget_ms) || size->p99_ms <= latency_budget_ms;
}

static void pick(struct recommendation *recommendation, double latency_budget_ms) {
    const struct batch_stats *fastest_within = NULL;
    const struct batch_stats *first = recommendation->sizes.at,
                             *end = first + recommendation->sizes.count;
    recommendation->best = first;
    for (const struct batch_stats *size = first; size < end; size++) {
        if (size->throughput > recommendation->best->throughput)
            recommendation->best = size;
        if (within_budget(size, latency_budget_ms) &&
            (!fastest_within || size->throughput > fastest_within->throughput))
            fastest_within = size;
    }
    for (const struct batch_stats *size = first;
         fastest_within && size < end && !recommendation->recommended; size++)
        if (within_budget(size, latency_budget_ms) &&
            size->throughput >= (1 - RECOMMEND_TOLERANCE) * fastest_within->throughput)
            recommendation->recommended = size;
    recommendation->budget_verified =
        !isnan(latency_budget_ms) && recommendation->recommended &&
        recommendation->recommended->tail_samples >= RECOMMEND_VERIFYING_SAMPLES;
}

/* Independent of the order of arrival, so that sums always round the same way. */
static int by_size(const void *left, const void *right) {
    const struct point *a = *(const struct point *const *)left;
    const struct point *b = *(const struct point *const *)right;
    if (a->batch != b->batch)
        return ORDER(a->batch, b->batch);
    return a->stage != b->stage ? ORDER(a->stage, b->stage) : ORDER(a->throughput, b->throughput);
}

bool recommend_uses_point(const struct point *point) {
    return point_ran(point) || (point->status == POINT_OOM && !(point->flags & FLAG_AT_LOAD));
}

static void add_size(struct recommendation *recommendation, const struct point *const *points,
                     size_t count, bool percentiles) {
    bool usable = true;
    for (size_t i = 0; i < count; i++) {
        usable = usable && point_usable(points[i]);
        if (point_ran(points[i]))
            recommendation->max_batch = points[i]->batch;
    }
    if (!usable)
        return;
    struct batch_stats size = combine(points, count);
    if (percentiles)
        combine_percentiles(points, count, &size);
    vec_push(&recommendation->sizes, size);
}

void recommend_sorted(const struct point **points, size_t count, double latency_budget_ms,
                      bool percentiles, struct recommendation *recommendation) {
    *recommendation = (struct recommendation){0};
    size_t used = 0;
    for (size_t i = 0; i < count; i++)
        if (recommend_uses_point(points[i]))
            points[used++] = points[i];
    recommendation->sizes.at =
        memory_grow(NULL, &recommendation->sizes.capacity, used, sizeof(struct batch_stats));
    for (size_t first = 0, end = 0; first < used; first = end) {
        while (end < used && points[end]->batch == points[first]->batch)
            end++;
        add_size(recommendation, points + first, end - first, percentiles);
    }
    if (recommendation->sizes.count)
        pick(recommendation, latency_budget_ms);
}

void recommend(const struct points *points, double latency_budget_ms,
               struct recommendation *recommendation) {
    const struct point **counted = memory_new(points->count, sizeof *counted);
    size_t count = 0;
    for (size_t i = 0; i < points->count; i++)
        if (points->at[i]->role != ROLE_SURPLUS)
            counted[count++] = points->at[i];
    qsort(counted, count, sizeof *counted, by_size);
    recommend_sorted(counted, count, latency_budget_ms, true, recommendation);
    free(counted);
}

void recommendation_free(struct recommendation *recommendation) {
    free(recommendation->sizes.at);
    *recommendation = (struct recommendation){0};
}

static int by_batch(const void *batch, const void *size) {
    return sort_by_integer(batch, &((const struct batch_stats *)size)->batch);
}

const struct batch_stats *recommend_size_at(const struct recommendation *recommendation,
                                            int64_t batch) {
    size_t count = recommendation->sizes.count;
    return count ? bsearch(&batch, recommendation->sizes.at, count, sizeof(struct batch_stats),
                           by_batch)
                 : NULL;
}

bool batch_stats_tied(const struct batch_stats *a, const struct batch_stats *b) {
    double noise = hypot(margin_of(a->throughput, a->interval_low, a->interval_high),
                         margin_of(b->throughput, b->interval_low, b->interval_high));
    return fabs(log(a->throughput / b->throughput)) <= fmin(noise, log(MAX_TIED_RATIO));
}
