#include "coordinator/aggregate/compute/formulas.h"

#include "common/util/log.h"
#include "coordinator/aggregate/compute/failures.h"

/* A row's inputs, NAN where it has none, and the formula's constant. */
struct operands {
    double a, b, k;
};

static double either(struct operands x) {
    return isnan(x.a) ? x.b : x.a;
}

static double any_known(struct operands x) {
    return !isnan(either(x));
}

static double at_most(struct operands x) {
    return isnan(x.a) ? NAN : x.a <= x.k;
}

static double below(struct operands x) {
    return x.a < x.k;
}

static double and_reaches(struct operands x) {
    return isnan(x.a) ? NAN : x.a != 0 && formulas_reaches(x.b, x.k);
}

static double ratio(struct operands x) {
    return x.a / x.b + 0; /* never -0 */
}

static double ratio_reaches(struct operands x) {
    return formulas_reaches(x.a / x.b, x.k);
}

static double where_known(struct operands x) {
    return isnan(x.b) ? NAN : x.a;
}

static double larger(struct operands x) {
    return fmax(x.a, x.b);
}

static double difference(struct operands x) {
    return (x.a - x.b) * x.k;
}

#define MIB 0x1p20

/* A formula may read those before it. */
static const struct formula {
    const char *name;
    double (*compute)(struct operands x);
    const char *a, *b;
    double k;
} formulas[] = {
    // clang-format off
    {"status_ran", any_known, "time_latency", "speedup", 0},
    {"status_ran", either, "run_ok", "status_ran", 0},
    {"status_exported", any_known, "time_export_unbiased", NULL, 0},
    {"status_accurate", at_most, "discrepancies_abs", NULL, 0.1},
    {"status_accurate", either, "output_ok", "status_accurate", 0},
    {"status_accurate_dynamic", at_most, "discrepancies_dynamic_abs", NULL, 0.1},
    {"status_pass", and_reaches, "status_accurate", "speedup", 0.98},
    {"status_err<1e-1", below, "discrepancies_abs", NULL, 1e-1},
    {"status_err<1e-2", below, "discrepancies_abs", NULL, 1e-2},
    {"status_err<1e-3", below, "discrepancies_abs", NULL, 1e-3},
    {"status_err<1e-4", below, "discrepancies_abs", NULL, 1e-4},
    {"status_dynerr<1e-1", below, "discrepancies_dynamic_abs", NULL, 1e-1},
    {"status_dynerr<1e-2", below, "discrepancies_dynamic_abs", NULL, 1e-2},
    {"status_lat<=eager+2%", ratio_reaches, "time_latency_eager", "time_latency", 1 / 1.02},
    {"status_lat<=script+2%", ratio_reaches, "speedup", "speedup_script", 1 / 1.02},
    {"status_lat<=inductor+2%", ratio_reaches, "speedup", "speedup_inductor", 1 / 1.02},
    {"speedup_over_eager", ratio, "time_latency_eager", "time_latency", 0},
    {"speedup_over_eager", either, "speedup_over_eager", "speedup", 0},
    {"speedup_over_script", ratio, "speedup", "speedup_script", 0},
    {"speedup_over_inductor", ratio, "speedup", "speedup_inductor", 0},
    {"time_latency_eager_if_ran", where_known, "time_latency_eager", "time_latency", 0},
    {"time_latency_if_eager_ran", where_known, "time_latency", "time_latency_eager", 0},
    {"memory_peak_cpu_mib", larger, "memory_peak", "memory_end", 0},
    {"memory_delta_cpu", difference, "memory_peak_cpu_mib", "memory_begin", MIB},
    {"memory_peak_gpu_export", either, "mema_gpu_5_after_export", NULL, 0},
    {"memory_peak_gpu_eager_warmup", either, "mema_gpu_2_after_warmup", NULL, 0},
    {"memory_peak_gpu_warmup", either, "mema_gpu_8_after_export_warmup", NULL, 0},
    {"memory_delta_gpu_export", difference, "mema_gpu_5_after_export", "mema_gpu_4_reset", 1},
    {"memory_delta_gpu_eager_warmup", difference, "mema_gpu_2_after_warmup", "mema_gpu_0_before_loading", 1},
    {"memory_delta_gpu_warmup", difference, "mema_gpu_8_after_export_warmup", "mema_gpu_6_before_session", 1},
    // clang-format on
};

static void apply(struct frame *frame, const struct formula *formula) {
    const double *a = frame_numbers(frame, formula->a);
    const double *b = formula->b ? frame_numbers(frame, formula->b) : NULL;
    bool needs_both = formula->b && formula->compute != either && formula->compute != any_known;
    if (needs_both ? !a || !b : !a && !b)
        return;
    double *out = frame_derive(frame, formula->name);
    for (size_t row = 0; row < frame->rows.count; row++)
        out[row] = formula->compute(
            (struct operands){frame_number(a, row), frame_number(b, row), formula->k});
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
                out[row] = (isnan(out[row]) ? 0 : out[row]) + (peak[row] - begin[row]) * MIB;
    }
}

/* Gives each row the named exporter's speedup in the same case, preferring its default options. */
static void add_speedup_of(struct dataset *dataset, const char *exporter_name, const char *name) {
    static const char *const no_patterns[] = {"", "none", NULL};
    struct frame *frame = &dataset->frame;
    const struct frame_column *exporter = frame_find(frame, "exporter");
    const struct frame_column *patterns = frame_find(frame, "opt_patterns");
    const struct frame_column *rtopt = frame_find(frame, "rtopt");
    const double *speedups = frame_numbers(frame, "speedup");
    double *out = NULL;
    for (size_t i = 0; speedups && i < dataset->cases.count; i++) {
        struct part candidates = partition_part(&dataset->cases, i);
        double speedup = NAN;
        for (size_t j = 0; j < candidates.count; j++) {
            size_t row = candidates.rows[j];
            if (!text_equal(frame_text(exporter, row), exporter_name) ||
                !formulas_has_log(speedups[row]))
                continue;
            if (isnan(speedup) || (columns_among(no_patterns, frame_text(patterns, row)) &&
                                   !text_equal(frame_text(rtopt, row), "0")))
                speedup = speedups[row];
        }
        for (size_t j = 0; !isnan(speedup) && j < candidates.count; j++) {
            out = out ? out : frame_derive(frame, name);
            out[candidates.rows[j]] = speedup;
        }
    }
}

/* 1 if none of the named exporters could export the model, 0 if one could, NAN if none tried. */
static double all_failed(struct part candidates, const struct frame_column *exporter,
                         const char *const *names, const double *export_times) {
    double failed = NAN;
    for (size_t i = 0; i < candidates.count; i++)
        if (columns_among(names, frame_text(exporter, candidates.rows[i])))
            failed = fmin(failed, isnan(export_times[candidates.rows[i]]));
    return failed;
}

/* A model that no plain export can trace is taken to have control flow. */
static void add_control_flow(struct dataset *dataset) {
    static const char *const plain[] = {"export", "export-nostrict", NULL};
    static const char *const fallback[] = {"compile", NULL};
    struct frame *frame = &dataset->frame;
    const struct frame_column *exporter = frame_find(frame, "exporter");
    const double *export_times = frame_numbers(frame, "time_export_unbiased");
    double *out = NULL;
    for (size_t i = 0; export_times && i < dataset->cases.count; i++) {
        struct part candidates = partition_part(&dataset->cases, i);
        double failed = all_failed(candidates, exporter, plain, export_times);
        if (isnan(failed))
            failed = all_failed(candidates, exporter, fallback, export_times);
        for (size_t j = 0; !isnan(failed) && j < candidates.count; j++) {
            out = out ? out : frame_derive(frame, "status_control_flow");
            out[candidates.rows[j]] = failed;
        }
    }
}

/* Adds the speedups of the cases that every candidate ran. `groups` must be split by the
 * candidate's columns last; its other columns are the scope in which candidates are counted. */
static void add_common(struct dataset *dataset, const struct partition *groups, const char *name) {
    const double *speedups = frame_numbers(&dataset->frame, "speedup");
    if (!speedups)
        return;
    struct frame_columns shared = groups->columns;
    shared.count -= dataset->candidate.count;
    struct partition scopes = PARTITION_BY(&dataset->frame, &shared);
    size_t *candidate_count = memory_new(scopes.count, sizeof *candidate_count);
    for (size_t i = 0; i < groups->count; i++)
        candidate_count[scopes.part_of[partition_part(groups, i).rows[0]]]++;

    double *out = frame_derive(&dataset->frame, name);
    for (size_t i = 0; i < dataset->cases.count; i++) {
        struct part candidates = partition_part(&dataset->cases, i);
        size_t ran = 0;
        for (size_t j = 0; j < candidates.count; j++)
            ran += formulas_has_log(speedups[candidates.rows[j]]);
        for (size_t j = 0; ran == candidate_count[scopes.part_of[candidates.rows[0]]] && j < ran;
             j++)
            out[candidates.rows[j]] = speedups[candidates.rows[j]];
    }
    free(candidate_count);
    partition_free(&scopes);
}

static void check_speedups(const struct frame *frame) {
    const double *speedups = frame_numbers(frame, "speedup");
    if (!speedups) {
        if (!frame->has_load_tests)
            log_warning(
                "no file has the column \"speedup\", so there are no means, buckets or passes");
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
    add_speedup_of(dataset, "torch_script", "speedup_script");
    add_speedup_of(dataset, "inductor", "speedup_inductor");
    add_control_flow(dataset);
    add_common(dataset, &dataset->groups, "speedup_common");
    add_common(dataset, &dataset->experiments, "speedup_common_overall");
    for (size_t i = 0; i < COUNT_OF(formulas); i++)
        apply(frame, &formulas[i]);
    failures_add_columns(frame);
}
