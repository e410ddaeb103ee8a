#include "common/records/recommend.h"

#include <math.h>
#include <string.h>

#include "common/records/stats.h"
#include "common/records/strategy.h"
#include "common/util/sort.h"

static void take_memory(const struct point *point, struct batch_stats *size) {
    bool fresh = point->flags & FLAG_FRESH;
    if (fresh > size->had_fresh_probe || !size->memory_bytes ||
        (fresh == size->had_fresh_probe && point->memory_bytes > size->memory_bytes)) {
        size->memory_bytes = point->memory_bytes;
        size->memory_limit_bytes = point->memory_limit_bytes;
    }
    size->had_fresh_probe |= fresh;
}

static struct batch_stats combine(const struct point *const *points, size_t count,
                                  const struct noise *noise, struct estimate estimate) {
    const struct point *first = points[0];
    struct batch_stats size = {.batch = first->batch,
                               .throughput = first->throughput *
                                             (noise_of_visit(first).mean_ms / estimate.mean_ms),
                               .interval_low = first->interval_low,
                               .interval_high = first->interval_high,
                               .estimate = estimate,
                               .mean_ms = estimate.mean_ms,
                               .p50_ms = NAN,
                               .p99_ms = NAN,
                               .ttft_p99_ms = NAN,
                               .tpot_p99_ms = NAN,
                               .joules_per_item = NAN,
                               .point = first};
    if (count > 1 || noise_drift(noise) > 0) {
        double widening = 1 + noise_margin(noise, &estimate);
        size.interval_low = size.throughput / widening;
        size.interval_high = size.throughput * widening;
    }
    double metered_ms = 0, first_token_ms = 0, whole_ms = 0;
    for (size_t i = 0; i < count; i++) {
        const struct point *point = points[i];
        size.samples_kept += point->samples_kept;
        int64_t stored = samples_tail_count(point);
        size.tail_samples += stored ? stored : point->samples_kept;
        if (point->samples_kept > size.point->samples_kept)
            size.point = point;
        take_memory(point, &size);
        first_token_ms += (double)point->samples_kept * point->ttft_ms;
        whole_ms += (double)point->samples_kept * point->mean_ms;
        /* The power sensor is slow, so the longest run has the best figure. */
        double kept_ms = fmax(point->samples_kept, 1) * estimate.mean_ms;
        if (!isnan(point->joules_per_item) && kept_ms > metered_ms) {
            metered_ms = kept_ms;
            size.joules_per_item = point->joules_per_item;
        }
    }
    /* As a share of the estimate, so that TTFT and TPOT add up to it. */
    size.ttft_ms = size.mean_ms * (first_token_ms / whole_ms);
    size.tpot_ms = tokens_tpot_ms(size.mean_ms, size.ttft_ms, first->new_tokens);
    return size;
}

static void combine_percentiles(const struct point *const *points, size_t count, double budget_ms,
                                struct batch_stats *size) {
    bool has_samples = true;
    for (size_t i = 0; i < count; i++)
        has_samples = has_samples && samples_tail_count(points[i]) > 0;
    if (!has_samples || (count == 1 && !isnan(points[0]->p99_ms)) ||
        !samples_pool(points, count, &size->p50_ms, &size->p99_ms)) {
        /* Without the samples, the highest of the points' p99 is the safe choice. */
        size->p50_ms = size->point->p50_ms;
        for (size_t i = 0; i < count; i++)
            size->p99_ms = fmax(size->p99_ms, points[i]->p99_ms);
    }
    for (size_t i = 0; has_samples && i < count; i++)
        size->overruns += size->p99_ms > budget_ms ? samples_tail_count(points[i])
                                                   : samples_overruns(points[i], budget_ms);
}

static void combine_token_percentiles(const struct point *const *points, size_t count,
                                      struct budget budget, struct batch_stats *size) {
    struct token_tail tail = tokens_tail(points, count, budget);
    size->ttft_p99_ms = tail.ttft_p99_ms;
    size->tpot_p99_ms = tail.tpot_p99_ms;
    if (budget_share(budget, NAN, tail.ttft_p99_ms, tail.tpot_p99_ms) > 1)
        size->overruns = size->tail_samples;
    else if (tail.overruns > size->overruns)
        size->overruns = tail.overruns;
}

bool recommend_verifies(double overruns, double samples) {
    return samples >= RECOMMEND_VERIFYING_SAMPLES && overruns < 0.01 * samples &&
           stats_binomial_cdf(overruns, samples, 0.01) <= 0.05;
}

/* The test is repeated after each block of samples, so it takes 99.9% to give up early. */
bool recommend_refutes(double overruns, double samples) {
    return samples >= RECOMMEND_MAX_VERIFYING ||
           (overruns >= GOAL_FEW_SAMPLES &&
            stats_binomial_cdf(overruns - 1, samples, 0.01) > 0.999);
}

/* A size that is still not verified after the most samples is too close to the budget to trust. */
static bool is_within_budget(const struct batch_stats *size, struct budget budget) {
    return !budget_is_set(budget) ||
           (size->budget_share <= 1 && (size->tail_samples < RECOMMEND_MAX_VERIFYING ||
                                        recommend_verifies(size->overruns, size->tail_samples)));
}

/* How far the drift may have misplaced a size. It is capped, or a size that was hardly measured
 * would win by its uncertainty. */
static double leeway_of(const struct batch_stats *size) {
    return fmin(NOISE_CLEAR * size->estimate.paired_drift, RECOMMEND_TOLERANCE / 2);
}

static bool reaches(const struct batch_stats *size, double bar) {
    return size->within_budget && size->throughput * (1 + leeway_of(size)) >= bar;
}

/* Long calls are hard to rank under drift. But where a fixed cost plus a cost per item, drawn from
 * the first size to `top`, fits the three doublings up to a size, that line knows its loss better.
 */
static bool trails_on_a_line(const struct batch_stats *first, const struct batch_stats *size,
                             const struct batch_stats *top) {
    if (size == top || size->estimate.paired_drift == 0)
        return false;
    double item_ms = (top->mean_ms - first->mean_ms) / (double)(top->batch - first->batch);
    double excess = 0, variance = 0, count = 0, line_ms = 0;
    for (const struct batch_stats *each = size - first > 3 ? size - 3 : first; each <= size;
         each++) {
        line_ms = first->mean_ms + item_ms * (double)(each->batch - first->batch);
        excess += log(line_ms / each->mean_ms);
        variance += pow(each->estimate.paired_drift, 2);
        count++;
    }
    double loss = 1 - 1000 * (double)size->batch / line_ms / top->throughput;
    return excess < sqrt(variance + pow(count * top->estimate.paired_drift, 2)) &&
           loss > RECOMMEND_TOLERANCE + leeway_of(size);
}

/* Where drift hides which sizes are within the tolerance, the smaller gets the benefit of the
 * doubt. Otherwise the answer would follow whichever size of the plateau was lucky. */
static void pick(struct recommendation *recommendation) {
    const struct batch_stats *first = recommendation->sizes.at,
                             *end = first + recommendation->sizes.count, *top = NULL;
    double bar = 0;
    recommendation->best = first;
    for (const struct batch_stats *size = first; size < end; size++) {
        if (size->throughput > recommendation->best->throughput)
            recommendation->best = size;
        if (size->within_budget)
            bar = fmax(bar, (1 - RECOMMEND_TOLERANCE) * size->throughput * (1 - leeway_of(size)));
    }
    for (const struct batch_stats *size = end; size-- > first;) {
        if (!reaches(size, bar))
            continue;
        top = top ? top : size;
        if (!trails_on_a_line(first, size, top))
            recommendation->recommended = size;
    }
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

/* The index past the points that have the same size as the one at `first`. */
static size_t end_of_size(const struct point **points, size_t count, size_t first) {
    size_t end = first;
    while (end < count && points[end]->batch == points[first]->batch)
        end++;
    return end;
}

/* Keeps the points of the usable sizes, but for their turns against other curves. */
static size_t keep_usable(const struct point **points, size_t count, int64_t *max_batch) {
    size_t kept = 0;
    for (size_t first = 0, end; first < count; first = end) {
        size_t before = kept;
        bool usable = true;
        end = end_of_size(points, count, first);
        for (size_t i = first; i < end; i++) {
            const struct point *point = points[i];
            usable = usable && (point_usable(point) || !recommend_uses_point(point));
            if (point_ran(point))
                *max_batch = point->batch;
            if (point_usable(point) && point->stage < STAGE_PAIR)
                points[kept++] = point;
        }
        kept = usable ? kept : before;
    }
    return kept;
}

void recommend_sorted(const struct point **points, size_t count, struct budget budget,
                      bool percentiles, struct recommendation *recommendation) {
    *recommendation = (struct recommendation){0};
    count = keep_usable(points, count, &recommendation->max_batch);
    if (!count)
        return;
    struct estimate *estimates = memory_new(count, sizeof *estimates);
    recommendation->noise = noise_fit(points, count, estimates);
    for (size_t first = 0, end; first < count; first = end) {
        end = end_of_size(points, count, first);
        struct batch_stats size = combine(points + first, end - first, &recommendation->noise,
                                          estimates[recommendation->sizes.count]);
        if (percentiles)
            combine_percentiles(points + first, end - first, budget.latency_ms, &size);
        if (percentiles && size.point->new_tokens)
            combine_token_percentiles(points + first, end - first, budget, &size);
        size.budget_share = budget_share(budget, size.p99_ms, size.ttft_p99_ms, size.tpot_p99_ms);
        size.within_budget = is_within_budget(&size, budget);
        vec_push(&recommendation->sizes, size);
    }
    free(estimates);
    pick(recommendation);
    const struct batch_stats *size = recommendation->recommended;
    recommendation->budget_verified =
        budget_is_set(budget) && size && recommend_verifies(size->overruns, size->tail_samples);
}

void recommend(const struct points *points, struct budget budget,
               struct recommendation *recommendation) {
    const struct point **counted = memory_new(points->count, sizeof *counted);
    size_t count = 0;
    for (size_t i = 0; i < points->count; i++)
        if (points->at[i]->role != ROLE_SURPLUS)
            counted[count++] = points->at[i];
    qsort(counted, count, sizeof *counted, by_size);
    recommend_sorted(counted, count, budget, true, recommendation);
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
    return noise_ties(a->throughput / b->throughput,
                      hypot(noise_paired_margin(&a->estimate), noise_paired_margin(&b->estimate)));
}
