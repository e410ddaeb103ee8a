#include "common/records/tokens.h"

#include "common/records/samples.h"
#include "common/records/stats.h"

static bool add_times(const struct point *point, struct series *ttft, struct series *tpot) {
    struct series latencies = series_read(&point->samples);
    struct series firsts = series_read(&point->first_token_samples);
    size_t tail = (size_t)samples_tail_count(point);
    bool ok = tail && latencies.count && firsts.count == latencies.count;
    for (size_t i = latencies.count - tail; ok && i < latencies.count; i++) {
        vec_push(ttft, firsts.at[i]);
        vec_push(tpot, tokens_tpot_ms(latencies.at[i], firsts.at[i], point->new_tokens));
    }
    free(firsts.at);
    free(latencies.at);
    return ok;
}

static int64_t count_over(const struct series *times, double limit_ms) {
    int64_t over = 0;
    for (size_t i = 0; i < times->count; i++)
        over += times->at[i] > limit_ms;
    return over;
}

struct token_tail tokens_tail(const struct point *const *points, size_t count,
                              struct budget budget) {
    struct token_tail tail = {NAN, NAN, 0};
    bool has_limit = !isnan(budget.ttft_ms) || !isnan(budget.tpot_ms);
    for (size_t i = 0; i < count; i++) {
        tail.ttft_p99_ms = fmax(tail.ttft_p99_ms, points[i]->ttft_p99_ms);
        tail.tpot_p99_ms = fmax(tail.tpot_p99_ms, points[i]->tpot_p99_ms);
        tail.overruns += has_limit ? samples_tail_count(points[i]) : 0;
    }
    struct series ttft = {0}, tpot = {0};
    bool reads = count > 1 || has_limit || isnan(tail.ttft_p99_ms);
    for (size_t i = 0; reads && i < count; i++)
        reads = add_times(points[i], &ttft, &tpot);
    if (reads && ttft.count) {
        int64_t late = count_over(&ttft, budget.ttft_ms), slow = count_over(&tpot, budget.tpot_ms);
        tail.overruns = late > slow ? late : slow;
        tail.ttft_p99_ms = stats_quantile(ttft.at, ttft.count, 0.99);
        if (points[0]->new_tokens > 1)
            tail.tpot_p99_ms = stats_quantile(tpot.at, tpot.count, 0.99);
    }
    free(tpot.at);
    free(ttft.at);
    return tail;
}
