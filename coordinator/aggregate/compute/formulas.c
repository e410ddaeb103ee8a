#include "coordinator/aggregate/compute/formulas.h"

#include "common/util/log.h"
#include "coordinator/aggregate/compute/failures.h"
#include "coordinator/aggregate/compute/rivals.h"

/* In each, a and b are a row's inputs, NAN where it has none, and k is the formula's constant. */
static double either(double a, double b, double k) {
    (void)k;
    return isnan(a) ? b : a;
}

static double any_known(double a, double b, double k) {
    return !isnan(either(a, b, k));
}

static double at_most(double a, double b, double k) {
    (void)b;
    return isnan(a) ? NAN : a <= k;
}

static double below(double a, double b, double k) {
    (void)b;
    return a < k;
}

static double and_reaches(double a, double b, double k) {
    return isnan(a) ? NAN : a != 0 && formulas_reaches(b, k);
}

static double ratio(double a, double b, double k) {
    return a / b + k;
}

static double ratio_reaches(double a, double b, double k) {
    return formulas_reaches(a / b, k);
}

static double where_known(double a, double b, double k) {
    (void)k;
    return isnan(b) ? NAN : a;
}

static double larger(double a, double b, double k) {
    (void)k;
    return fmax(a, b);
}

static double difference(double a, double b, double k) {
    return (a - b) * k;
}

#define MIB 0x1p20

/* In order: a formula may read those before it. It needs both inputs, or with `any` just one. */
static const struct formula {
    const char *name;
    double (*compute)(double a, double b, double k);
    const char *a, *b;
    double k;
    bool any;
} formulas[] = {
    // clang-format off
    {"status_ran", any_known, "time_latency", "speedup", 0, true},
    {"status_exported", any_known, "time_export_unbiased", NULL, 0, true},
    {"status_accurate", at_most, "discrepancies_abs", NULL, 0.1, true},
    {"status_accurate", either, "output_ok", "status_accurate", 0, true},
    {"status_accurate_dynamic", at_most, "discrepancies_dynamic_abs", NULL, 0.1, true},
    {"status_pass", and_reaches, "status_accurate", "speedup", 0.98, false},
    {"status_err<1e-1", below, "discrepancies_abs", NULL, 1e-1, true},
    {"status_err<1e-2", below, "discrepancies_abs", NULL, 1e-2, true},
    {"status_err<1e-3", below, "discrepancies_abs", NULL, 1e-3, true},
    {"status_err<1e-4", below, "discrepancies_abs", NULL, 1e-4, true},
    {"status_dynerr<1e-1", below, "discrepancies_dynamic_abs", NULL, 1e-1, true},
    {"status_dynerr<1e-2", below, "discrepancies_dynamic_abs", NULL, 1e-2, true},
    {"status_lat<=eager+2%", ratio_reaches, "time_latency_eager", "time_latency", 1 / 1.02, false},
    {"status_lat<=script+2%", ratio_reaches, "speedup", "speedup_script", 1 / 1.02, false},
    {"status_lat<=inductor+2%", ratio_reaches, "speedup", "speedup_inductor", 1 / 1.02, false},
    {"speedup_over_eager", ratio, "time_latency_eager", "time_latency", 0, false},
    {"speedup_over_eager", either, "speedup_over_eager", "speedup", 0, true},
    {"speedup_over_script", ratio, "speedup", "speedup_script", 0, false},
    {"speedup_over_inductor", ratio, "speedup", "speedup_inductor", 0, false},
    {"time_latency_eager_if_ran", where_known, "time_latency_eager", "time_latency", 0, false},
    {"time_latency_if_eager_ran", where_known, "time_latency", "time_latency_eager", 0, false},
    {"memory_peak_cpu_mib", larger, "memory_peak", "memory_end", 0, false},
    {"memory_delta_cpu", difference, "memory_peak_cpu_mib", "memory_begin", MIB, false},
    {"memory_peak_gpu_export", either, "mema_gpu_5_after_export", NULL, 0, true},
    {"memory_peak_gpu_eager_warmup", either, "mema_gpu_2_after_warmup", NULL, 0, true},
    {"memory_peak_gpu_warmup", either, "mema_gpu_8_after_export_warmup", NULL, 0, true},
    {"memory_delta_gpu_export", difference, "mema_gpu_5_after_export", "mema_gpu_4_reset", 1, false},
    {"memory_delta_gpu_eager_warmup", difference, "mema_gpu_2_after_warmup", "mema_gpu_0_before_loading", 1, false},
    {"memory_delta_gpu_warmup", difference, "mema_gpu_8_after_export_warmup", "mema_gpu_6_before_session", 1, false},
    // clang-format on
};

static void apply(struct frame *frame, const struct formula *formula) {
    const double *a = frame_numbers(frame, formula->a);
    const double *b = formula->b ? frame_numbers(frame, formula->b) : NULL;
    if (formula->any ? !a && !b : !a || !b)
        return;
    double *out = frame_derive(frame, formula->name);
    for (size_t row = 0; row < frame->rows.count; row++)
        out[row] = formula->compute(frame_number(a, row), frame_number(b, row), formula->k);
}

/* An exporter that compiles does so in its first call, so that call is part of its export. */
static void add_export_time(struct frame *frame) {
    static const char *const compiling[] = {"inductor", "eager", "export", "export-nostrict",
                                            "compile",  "dort",  "cort",   NULL};
    const double *exported = frame_numbers(frame, "time_export_success");
    const double *first_call = frame_numbers(frame, "time_warmup_first_iteration");
    const struct frame_column *exporter = frame_find(frame, "exporter");
    double *out = exported ? frame_derive(frame, "time_export_unbiased") : NULL;
    for (size_t row = 0; out && row < frame->rows.count; row++) {
        bool compiles = first_call && columns_among(compiling, frame_text(exporter, row));
        out[row] = exported[row] + (compiles ? first_call[row] : 0);
    }
}

static const double *gpu_memory(const struct frame *frame, size_t gpu, const char *moment) {
    char *name = text_format("memory_gpu%zu_%s", gpu, moment);
    const double *numbers = frame_numbers(frame, name);
    free(name);
    return numbers;
}

static void add_gpu_memory(struct frame *frame) {
    double *out = NULL;
    const double *begin, *peak;
    for (size_t gpu = 0;
         (begin = gpu_memory(frame, gpu, "begin")) && (peak = gpu_memory(frame, gpu, "peak"));
         gpu++) {
        out = out ? out : frame_derive(frame, "memory_delta_gpu");
        for (size_t row = 0; row < frame->rows.count; row++)
            if (!isnan(peak[row] - begin[row]))
                out[row] = either(out[row], 0, 0) + difference(peak[row], begin[row], MIB);
    }
}

static void check_speedups(const struct frame *frame) {
    const double *speedups = frame_numbers(frame, "speedup");
    if (!speedups) {
        log_warning("no file has the column \"speedup\", so there are no means, buckets or passes");
        return;
    }
    size_t count = 0;
    struct origin first = {0};
    for (size_t row = 0; row < frame->rows.count; row++)
        if (!isnan(speedups[row]) && !formulas_has_log(speedups[row]) && !count++)
            first = frame->rows.at[row];
    if (count)
        log_warning("the geometric means leave out speedups that are zero, negative or infinite: "
                    "%zu in all, one at %s:%zu",
                    count, frame->sources.at[first.source], first.line);
}

void formulas_apply(struct dataset *dataset) {
    struct frame *frame = &dataset->frame;
    check_speedups(frame);
    add_export_time(frame);
    add_gpu_memory(frame);
    rivals_add_columns(dataset);
    for (size_t i = 0; i < COUNT_OF(formulas); i++)
        apply(frame, &formulas[i]);
    failures_add_columns(frame);
}
