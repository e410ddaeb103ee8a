#include "worker/stop/strategy.h"

#include <math.h>

#include "common/records/stats.h"
#include "common/records/tokens.h"

/* The series has a value for each sample. This copies the values of the kept samples. */
static size_t gather_kept(const struct point *point, const struct series *series, double *kept) {
    size_t count = 0;
    for (size_t i = point->kept_first; i < point->samples.count; i++)
        if (!(point->samples.at[i] > point->spike_ms))
            kept[count++] = series->at[i];
    return count;
}

static void describe_kept(struct point *point, const double *kept, size_t count, double noise) {
    point->samples_kept = count;
    point->mean_ms = stats_mean(kept, count);
    point->stdev_ms = stats_stdev(kept, count);
    point->throughput = 1000.0 * point->batch / point->mean_ms;
    /* One sample says nothing of the noise, so it is trusted to within a factor of two. */
    double margin = stats_margin(kept, count, noise * point->mean_ms);
    double widening = isnan(margin) ? 2 : 1 + margin / point->mean_ms;
    point->interval_low = point->throughput / widening;
    point->interval_high = point->throughput * widening;
}

static void describe_tokens(struct point *point, double *scratch) {
    point->ttft_ms = stats_mean(scratch, gather_kept(point, &point->first_token_samples, scratch));
    point->tpot_ms = tokens_tpot_ms(point->mean_ms, point->ttft_ms, point->new_tokens);
    point->ttft_p99_ms = point->tpot_p99_ms = NAN;
    struct token_tail tail = tokens_tail((const struct point *[]){point}, 1, BUDGET_NONE);
    point->ttft_p99_ms = tail.ttft_p99_ms;
    point->tpot_p99_ms = tail.tpot_p99_ms;
}

size_t stop_conclude(struct point *point, struct conclusion conclusion) {
    point->status = conclusion.unsettled ? POINT_UNSTABLE : POINT_OK;
    if (conclusion.unsettled)
        point->flags |= FLAG_UNSETTLED;
    record_set_text(&point->stop_reason, conclusion.reason);
    point->samples_taken = point->samples.count;
    point->kept_first = conclusion.kept_first;
    point->spike_ms = conclusion.spike_ms;

    size_t count = point->samples.count - conclusion.kept_first;
    double *scratch =
        memory_copy(point->samples.at + conclusion.kept_first, count, sizeof *scratch);
    point->p50_ms = stats_quantile(scratch, count, 0.5);
    point->p99_ms = stats_quantile(scratch, count, 0.99);
    describe_kept(point, scratch, gather_kept(point, &point->samples, scratch), conclusion.noise);
    if (point->device_samples.count == point->samples.count)
        point->device_ms = stats_mean(scratch, gather_kept(point, &point->device_samples, scratch));
    if (point->new_tokens)
        describe_tokens(point, scratch);
    free(scratch);
    return 0;
}
