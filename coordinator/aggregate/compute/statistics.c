#include "coordinator/aggregate/compute/statistics.h"

#include "coordinator/aggregate/compute/formulas.h"

// clang-format off
#define STATISTIC(set, name, method, column, style) \
    {name, STATISTICS_##set, METHOD_##method, column, STYLE_##style, NULL, 0, 0}
#define MAIN(...) STATISTIC(MAIN, __VA_ARGS__)
#define MORE(...) STATISTIC(MORE, __VA_ARGS__)
#define OF_A_ROW(column, style) STATISTIC(OF_A_ROW, column, MEAN, column, style)
#define BUCKET(set, name, column, min, limit) \
    {name, set, METHOD_BUCKET, column, STYLE_PLAIN, NULL, min, limit}
#define BUCKETS(set, prefix, column) \
    BUCKET(set, prefix "<-20%", column, -INFINITY, 0.8), \
    BUCKET(set, prefix "[-20%,-10%[", column, 0.8, 0.9), \
    BUCKET(set, prefix "[-10%,-5%[", column, 0.9, 0.95), \
    BUCKET(set, prefix "[-5%,-2%[", column, 0.95, 0.98), \
    BUCKET(set, prefix "[-2%,0%[", column, 0.98, 1), \
    BUCKET(set, prefix "[0%,2%[", column, 1, 1.02), \
    BUCKET(set, prefix "[2%,5%[", column, 1.02, 1.05), \
    BUCKET(set, prefix "[5%,10%[", column, 1.05, 1.1), \
    BUCKET(set, prefix "[10%,20%[", column, 1.1, 1.2), \
    BUCKET(set, prefix ">=20%", column, 1.2, NAN)

static const struct statistic all[] = {
    MAIN("rows", ROWS, NULL, PLAIN),
    MAIN("ran", SUM, "status_ran", PLAIN),
    MAIN("geomean_speedup", GEOMEAN, "speedup", RATIO),
    MAIN("common", COUNT, "speedup_common", PLAIN),
    MAIN("common_geomean", GEOMEAN, "speedup_common", RATIO),
    MAIN("accuracy_count", SUM, "status_accurate", PLAIN),
    MAIN("accuracy_rate", RATE, "status_accurate", PERCENT),
    MAIN("pass_count", SUM, "status_pass", PLAIN),
    MAIN("pass_rate", RATE, "status_pass", PERCENT),
    MORE("accuracy_dynamic_count", SUM, "status_accurate_dynamic", PLAIN),
    MORE("accuracy_dynamic_rate", RATE, "status_accurate_dynamic", PERCENT),
    MORE("eager_ran", COUNT, "time_latency_eager", PLAIN),
    MORE("exported", SUM, "status_exported", PLAIN),
    MORE("control_flow", SUM, "status_control_flow", PLAIN),
    MORE("not_slower_than_eager", SUM, "status_lat<=eager+2%", PLAIN),
    MORE("not_slower_than_script", SUM, "status_lat<=script+2%", PLAIN),
    MORE("not_slower_than_inductor", SUM, "status_lat<=inductor+2%", PLAIN),
    MORE("mean_speedup", MEAN, "speedup", RATIO),
    MORE("geomean_over_script", GEOMEAN, "speedup_over_script", RATIO),
    MORE("geomean_over_inductor", GEOMEAN, "speedup_over_inductor", RATIO),
    {"weighted_speedup", STATISTICS_MORE, METHOD_QUOTIENT, "time_latency_eager_if_ran", STYLE_RATIO,
     "time_latency_if_eager_ran", 0, 0},
    MORE("discrepancy_under_1e-1", SUM, "status_err<1e-1", PLAIN),
    MORE("discrepancy_under_1e-2", SUM, "status_err<1e-2", PLAIN),
    MORE("discrepancy_under_1e-3", SUM, "status_err<1e-3", PLAIN),
    MORE("discrepancy_under_1e-4", SUM, "status_err<1e-4", PLAIN),
    MORE("dynamic_discrepancy_under_1e-1", SUM, "status_dynerr<1e-1", PLAIN),
    MORE("dynamic_discrepancy_under_1e-2", SUM, "status_dynerr<1e-2", PLAIN),
    MORE("mean_discrepancy_abs", MEAN, "discrepancies_abs", PLAIN),
    MORE("mean_discrepancy_avg", MEAN, "discrepancies_avg", PLAIN),
    MORE("total_duration", SUM, "TIME_ITER", PLAIN),
    MORE("mean_duration", MEAN, "TIME_ITER", PLAIN),
    MORE("total_export_time", SUM, "time_export_unbiased", PLAIN),
    MORE("mean_export_time", MEAN, "time_export_unbiased", PLAIN),
    MORE("total_latency", SUM, "time_latency", PLAIN),
    MORE("total_latency_eager_if_ran", SUM, "time_latency_eager_if_ran", PLAIN),
    MORE("mean_latency", MEAN, "time_latency", PLAIN),
    MORE("mean_latency_eager", MEAN, "time_latency_eager", PLAIN),
    MORE("mean_weight_size_torch", MEAN, "onnx_weight_size_torch", BYTES),
    MORE("max_weight_size_torch", MAX, "onnx_weight_size_torch", BYTES),
    MORE("mean_weight_size_proto", MEAN, "onnx_weight_size_proto", BYTES),
    MORE("max_weight_size_proto", MAX, "onnx_weight_size_proto", BYTES),
    MORE("mean_memory", MEAN, "memory_bytes", BYTES),
    MORE("mean_memory_delta_cpu", MEAN, "memory_delta_cpu", BYTES),
    MORE("mean_memory_delta_gpu", MEAN, "memory_delta_gpu", BYTES),
    MORE("mean_memory_peak_gpu_export", MEAN, "memory_peak_gpu_export", BYTES),
    MORE("mean_memory_delta_gpu_export", MEAN, "memory_delta_gpu_export", BYTES),
    MORE("mean_memory_peak_gpu_eager_warmup", MEAN, "memory_peak_gpu_eager_warmup", BYTES),
    MORE("mean_memory_delta_gpu_eager_warmup", MEAN, "memory_delta_gpu_eager_warmup", BYTES),
    MORE("mean_memory_peak_gpu_warmup", MEAN, "memory_peak_gpu_warmup", BYTES),
    MORE("mean_memory_delta_gpu_warmup", MEAN, "memory_delta_gpu_warmup", BYTES),
    MORE("errors_setup", SUM, "status_error_setup", PLAIN),
    MORE("errors_oom", SUM, "status_error_oom", PLAIN),
    MORE("errors_download", SUM, "status_error_download", PLAIN),
    MORE("errors_other", SUM, "status_error_other", PLAIN),
    BUCKETS(STATISTICS_BUCKETS, "", "speedup"),
    BUCKETS(STATISTICS_SCRIPT_BUCKETS, "script ", "speedup_over_script"),
    OF_A_ROW("speedup", RATIO),
    OF_A_ROW("time_latency", PLAIN),
    OF_A_ROW("discrepancies_abs", PLAIN),
    OF_A_ROW("status_pass", PLAIN),
};
// clang-format on

static bool is_verdict(const char *column) {
    return column &&
           (text_starts_with(column, "status_accurate") || text_equal(column, "status_pass"));
}

struct statistics statistics_bind(const struct frame *frame, unsigned sets, bool overall) {
    struct statistics statistics = {0};
    for (const struct statistic *statistic = all; statistic < all + COUNT_OF(all); statistic++) {
        if (!(statistic->set & sets))
            continue;
        const char *column = statistic->column;
        if (overall && column && text_equal(column, "speedup_common"))
            column = "speedup_common_overall";
        vec_push(&statistics,
                 (struct bound_statistic){
                     statistic, column ? frame_numbers(frame, column) : NULL,
                     statistic->divisor ? frame_numbers(frame, statistic->divisor) : NULL,
                     is_verdict(column) ? frame_numbers(frame, "status_ran") : NULL});
    }
    return statistics;
}

struct totals {
    double count, sum, max;
};

/* What a row adds to the sum, or NAN for nothing. */
static double term(const struct statistic *statistic, double number) {
    if (statistic->method == METHOD_GEOMEAN)
        return formulas_has_log(number) ? log(number) : NAN;
    if (statistic->method == METHOD_BUCKET)
        return formulas_reaches(number, statistic->min) &&
               !formulas_reaches(number, statistic->limit);
    return number;
}

static struct totals add_up(const struct statistic *statistic, const double *numbers,
                            struct part rows) {
    struct totals totals = {.max = NAN};
    for (size_t i = 0; numbers && i < rows.count; i++) {
        double value = term(statistic, numbers[rows.rows[i]]);
        if (!isnan(value))
            totals = (struct totals){totals.count + 1, totals.sum + value, fmax(totals.max, value)};
    }
    return totals;
}

double statistic_value(const struct bound_statistic *bound, struct part rows) {
    const struct statistic *statistic = bound->statistic;
    if (!rows.count || (!bound->numbers && statistic->column && statistic->method != METHOD_BUCKET))
        return NAN;
    struct totals totals = add_up(statistic, bound->numbers, rows);
    if (totals.count == 0 && add_up(statistic, bound->ran, rows).sum > 0)
        return NAN; /* they ran, but nobody checked them */
    switch (statistic->method) {
    case METHOD_ROWS:
        return (double)rows.count;
    case METHOD_COUNT:
        return totals.count;
    case METHOD_RATE:
        return totals.sum / (double)rows.count;
    case METHOD_MEAN:
        return totals.sum / totals.count;
    case METHOD_MAX:
        return totals.max;
    case METHOD_GEOMEAN:
        return exp(totals.sum / totals.count);
    case METHOD_QUOTIENT:
        return totals.sum / add_up(statistic, bound->divisors, rows).sum;
    default:
        return totals.sum;
    }
}
