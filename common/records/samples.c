#include "common/records/samples.h"

#include <math.h>

#include "common/records/stats.h"
#include "common/util/hash.h"

enum {
    FIRST_SAMPLES = 32 /* more than most warm-ups */
};

/* NULL until the point has an id, because a worker may still be adding samples to it. */
static struct point *summary_of(const struct point *point) {
    return point->id && *point->id ? (struct point *)point : NULL;
}

static double sum_of(const struct series *samples) {
    return samples->count ? stats_mean(samples->at, samples->count) * (double)samples->count : 0;
}

int64_t samples_tail_count(const struct point *point) {
    int64_t count = (int64_t)point->samples.count;
    return point->kept_first >= 0 && point->kept_first < count ? count - point->kept_first : 0;
}

static void set_first(struct series *first, const struct series *samples, size_t count) {
    free(first->at);
    *first = (struct series){0};
    for (size_t i = 0; i < count && i < samples->count; i++)
        vec_push(first, samples->at[i]);
}

static bool lacks_first(const struct point *point) {
    return point->samples.count > FIRST_SAMPLES && !point->first_samples.count;
}

static void summarize(struct point *point, const struct series *samples) {
    point->sampling_ms = sum_of(samples);
    point->max_ms = NAN;
    for (size_t i = samples->count - (size_t)samples_tail_count(point); i < samples->count; i++)
        if (samples->at[i] > point->max_ms || isnan(point->max_ms))
            point->max_ms = samples->at[i];
    if (lacks_first(point))
        set_first(&point->first_samples, samples, FIRST_SAMPLES);
}

void samples_summarize(struct point *point) {
    if (point->sampling_ms > 0 && !lacks_first(point))
        return;
    struct series samples = series_read(&point->samples);
    if (samples.count)
        summarize(point, &samples);
    free(samples.at);
}

double point_sampling_ms(const struct point *point) {
    if (!(point->sampling_ms > 0) && point->samples.at)
        return sum_of(&point->samples);
    if (!(point->sampling_ms > 0) && summary_of(point))
        samples_summarize(summary_of(point));
    return fmax(point->sampling_ms, 0);
}

/* What it reads stays loaded, because a search asks again each time that it replays its steps. */
double samples_at(const struct point *point, size_t index) {
    if (point->samples.at)
        return point->samples.at[index];
    struct series *first = (struct series *)&point->first_samples;
    if (index >= first->count) {
        struct series samples = series_read(&point->samples);
        set_first(first, &samples, 2 * index + FIRST_SAMPLES);
        free(samples.at);
    } else if (!first->at) {
        first->at = series_read(first).at;
        first->capacity = first->at ? first->count : 0;
    }
    return first->at && index < first->count ? first->at[index] : NAN;
}

int64_t samples_overruns(const struct point *point, double budget_ms) {
    if (isnan(budget_ms) || (point->max_ms > 0 && point->max_ms <= budget_ms))
        return 0;
    /* JSON may change a number's last bit. */
    if (fabs(point->overrun_budget_ms / budget_ms - 1) < 1e-14)
        return point->overruns;
    struct series samples = series_read(&point->samples);
    int64_t overruns = samples_tail_count(point);
    if (!samples.count)
        return overruns;
    for (size_t i = samples.count - (size_t)overruns; i < samples.count; i++)
        overruns -= !(samples.at[i] > budget_ms);
    struct point *summary = summary_of(point);
    if (summary) {
        summary->overruns = overruns;
        summary->overrun_budget_ms = budget_ms;
        if (!point->samples.at && !(point->sampling_ms > 0))
            summarize(summary, &samples); /* which saves reading them again */
    }
    free(samples.at);
    return overruns;
}

static int64_t pool_key(const struct point *const *points, size_t count) {
    int64_t key = 0;
    for (size_t i = 0; i < count && summary_of(points[i]); i++)
        key = hash_key(key + samples_tail_count(points[i]), points[i]->id, strlen(points[i]->id));
    return key;
}

/* The last point keeps the answer, so that of each earlier step of a search is kept too. */
bool samples_pool(const struct point *const *points, size_t count, double *p50_ms, double *p99_ms) {
    struct point *summary = summary_of(points[count - 1]);
    int64_t key = pool_key(points, count);
    if (summary && key && summary->pooled_key == key) {
        *p50_ms = summary->pooled_p50_ms;
        *p99_ms = summary->pooled_p99_ms;
        return true;
    }
    struct series tail = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++) {
        struct series samples = series_read(&points[i]->samples);
        size_t kept = (size_t)samples_tail_count(points[i]);
        ok = samples.count && kept;
        if (ok)
            series_append(&tail,
                          &(struct series){samples.at + samples.count - kept, .count = kept});
        free(samples.at);
    }
    if (ok) {
        *p50_ms = stats_quantile(tail.at, tail.count, 0.5);
        *p99_ms = stats_quantile(tail.at, tail.count, 0.99);
    }
    if (ok && summary) {
        summary->pooled_key = key;
        summary->pooled_p50_ms = *p50_ms;
        summary->pooled_p99_ms = *p99_ms;
    }
    free(tail.at);
    return ok;
}
