#include "coordinator/aggregate/figures.h"

#include "coordinator/aggregate/formulas.h"

#define FIGURE(set_, name_, method_, column_, style_)                                              \
    {                                                                                              \
        .name = (name_), .set = (set_), .method = FIGURE_##method_, .column = (column_),           \
        .style = STYLE_##style_                                                                    \
    }
#define MAIN(...) FIGURE(FIGURES_MAIN, __VA_ARGS__)
#define MORE(...) FIGURE(FIGURES_MORE, __VA_ARGS__)
#define OF_A_ROW(column, style) FIGURE(FIGURES_OF_A_ROW, column, MEAN, column, style)

#define BUCKET(set, name, column, min, limit)                                                      \
    { name, set, FIGURE_BUCKET, column, STYLE_PLAIN, NULL, min, limit }

// clang-format off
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

static const struct figure all[] = {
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
    {"weighted_speedup", FIGURES_MORE, FIGURE_QUOTIENT, "time_latency_eager_if_ran", STYLE_RATIO,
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
    BUCKETS(FIGURES_BUCKETS, "", "speedup"),
    BUCKETS(FIGURES_SCRIPT_BUCKETS, "script ", "speedup_over_script"),
    OF_A_ROW("speedup", RATIO),
    OF_A_ROW("time_latency", PLAIN),
    OF_A_ROW("discrepancies_abs", PLAIN),
    OF_A_ROW("status_pass", PLAIN),
};
// clang-format on

void figures_bind(const struct frame *frame, unsigned sets, bool overall, struct figures *figures) {
    for (const struct figure *figure = all; figure < all + COUNT_OF(all); figure++) {
        if (!(figure->set & sets))
            continue;
        const char *column = figure->column;
        if (overall && column && text_equal(column, "speedup_common"))
            column = "speedup_common_overall";
        vec_push(figures, (struct bound_figure){
                              figure, column ? frame_numbers(frame, column) : NULL,
                              figure->divisor ? frame_numbers(frame, figure->divisor) : NULL});
    }
}

bool figure_applies(const struct bound_figure *bound) {
    return bound->numbers || bound->figure->set & (FIGURES_MAIN | FIGURES_BUCKETS);
}

struct totals {
    double count, sum, max;
};

/* What a row adds to the figure's sum, or NAN for nothing. */
static double term(const struct figure *figure, double number) {
    if (figure->method == FIGURE_GEOMEAN)
        return formulas_has_log(number) ? log(number) : NAN;
    if (figure->method == FIGURE_BUCKET)
        return formulas_reaches(number, figure->min) && !formulas_reaches(number, figure->limit);
    return number;
}

static struct totals add_up(const struct figure *figure, const double *numbers, struct part rows) {
    struct totals totals = {.max = NAN};
    for (size_t i = 0; numbers && i < rows.count; i++) {
        double value = term(figure, numbers[rows.rows[i]]);
        if (!isnan(value))
            totals = (struct totals){totals.count + 1, totals.sum + value, fmax(totals.max, value)};
    }
    return totals;
}

double figure_of(const struct bound_figure *bound, struct part rows) {
    const struct figure *figure = bound->figure;
    if (!rows.count || (!bound->numbers && figure->column && figure->method != FIGURE_BUCKET))
        return NAN;
    struct totals totals = add_up(figure, bound->numbers, rows);
    switch (figure->method) {
    case FIGURE_ROWS:
        return (double)rows.count;
    case FIGURE_COUNT:
        return totals.count;
    case FIGURE_RATE:
        return totals.sum / (double)rows.count;
    case FIGURE_MEAN:
        return totals.sum / totals.count;
    case FIGURE_MAX:
        return totals.max;
    case FIGURE_GEOMEAN:
        return exp(totals.sum / totals.count);
    case FIGURE_QUOTIENT:
        return totals.sum / add_up(figure, bound->divisors, rows).sum;
    default:
        return totals.sum;
    }
}
