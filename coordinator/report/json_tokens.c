#include "coordinator/report/json_tokens.h"

#include "coordinator/output/json_row.h"

/* The smallest size above all that ran whose memory ran out; 0 if there is none. */
static int64_t oom_batch(const struct rated_curve *rated) {
    int64_t smallest = 0;
    for (size_t i = 0; i < rated->curve->points.count; i++) {
        const struct point *point = rated->curve->points.at[i];
        if (point->status == POINT_OOM && point->role != ROLE_SURPLUS &&
            recommend_uses_point(point) && point->batch > rated->recommendation.max_batch &&
            (!smallest || point->batch < smallest))
            smallest = point->batch;
    }
    return smallest;
}

void json_tokens_put_curve(cJSON *row, const struct rated_curve *rated) {
    if (!rated_curve_generates(rated))
        return;
    json_row_number(row, "ttft_budget_ms", rated->budget.ttft_ms);
    json_row_number(row, "tpot_budget_ms", rated->budget.tpot_ms);
    json_row_count(row, "oom_batch", oom_batch(rated));
}

static void put_figures(cJSON *row, const struct rated_curve *rated,
                        const struct batch_stats *size) {
    double tokens = (double)rated->attributes.lengths.new_tokens;
    double cost =
        size->point ? rated_curve_rates(rated, size->point, size->mean_ms).cost_per_million : NAN;
    json_row_number(row, "ttft_ms", size->ttft_ms);
    json_row_number(row, "tpot_ms", size->tpot_ms);
    json_row_number(row, "ttft_p99_ms", size->ttft_p99_ms);
    json_row_number(row, "tpot_p99_ms", size->tpot_p99_ms);
    json_row_number(row, "tokens_per_s", size->throughput * tokens);
    json_row_number(row, "tokens_per_s_per_user", 1000 / size->tpot_ms);
    json_row_number(row, "tokens_per_s_per_gpu",
                    size->throughput * tokens / fmax((double)rated->curve->gpus, 1));
    json_row_number(row, "cost_per_million_tokens", cost / tokens);
    json_row_number(row, "joules_per_million_tokens", 1e6 * size->joules_per_item / tokens);
}

void json_tokens_put_size(cJSON *row, const struct rated_curve *rated,
                          const struct batch_stats *size) {
    static const struct batch_stats unknown = {.throughput = NAN,
                                               .ttft_ms = NAN,
                                               .tpot_ms = NAN,
                                               .ttft_p99_ms = NAN,
                                               .tpot_p99_ms = NAN,
                                               .joules_per_item = NAN};
    if (rated_curve_generates(rated))
        put_figures(row, rated, size ? size : &unknown);
}

void json_tokens_put_point(cJSON *row, const struct rated_curve *rated, const struct point *point) {
    generation_put_lengths(row, rated->attributes.lengths);
    json_tokens_put_size(row, rated,
                         &(struct batch_stats){.throughput = point->throughput,
                                               .mean_ms = point->mean_ms,
                                               .ttft_ms = point->ttft_ms,
                                               .tpot_ms = point->tpot_ms,
                                               .ttft_p99_ms = point->ttft_p99_ms,
                                               .tpot_p99_ms = point->tpot_p99_ms,
                                               .joules_per_item = point->joules_per_item,
                                               .point = point});
}
