#include "coordinator/aggregate/read/result_files.h"

#include "common/util/log.h"
#include "coordinator/analysis/caveats.h"
#include "coordinator/analysis/current.h"
#include "coordinator/analysis/decision.h"
#include "coordinator/analysis/finalize.h"
#include "coordinator/analysis/remarks.h"
#include "coordinator/input/date.h"
#include "coordinator/input/number.h"

struct named_cells {
    struct strings names, cells;
};

static void add_text(struct named_cells *row, const char *name, const char *text) {
    strings_add(&row->names, name);
    strings_add(&row->cells, text);
}

static void add_number(struct named_cells *row, const char *name, double number) {
    strings_add(&row->names, name);
    strings_take(&row->cells, isnan(number) ? text_copy("") : text_format("%.17g", number));
}

static void add_count(struct named_cells *row, const char *name, int64_t count) {
    add_number(row, name, count > 0 ? (double)count : NAN);
}

/* A curve that failed to load never learned its model's dtype, so it borrows that of the same
 * variant on another backend. Otherwise its failure would be counted in a group of its own. */
static void add_axis(struct named_cells *row, const struct decision *decision,
                     const struct rated_curve *rated, enum variant_axis axis) {
    const char *cell = rated->attributes.axes[axis];
    for (size_t i = 0; !*cell && i < decision->count; i++)
        if (text_equal(decision->curves[i].curve->variant, rated->curve->variant))
            cell = decision->curves[i].attributes.axes[axis];
    add_text(row, variant_axes[axis].name, cell);
}

static void add_identity(struct named_cells *row, const struct decision *decision,
                         const struct rated_curve *rated) {
    const struct curve *curve = rated->curve;
    char *variant = variant_label(curve->variant), date[DATE_SIZE] = "";
    if (curve->planned >= 1e8 && curve->planned < 1e10)
        date_print(floor(curve->planned), date);
    add_text(row, "model", curve->model);
    for (enum variant_axis axis = 0; axis < VARIANT_AXIS_COUNT; axis++)
        if (!variant_axes[axis].competes && !variant_axes[axis].appended)
            add_axis(row, decision, rated, axis);
    add_text(row, "device_class", curve->device_class);
    add_text(row, "device", curve->device);
    add_count(row, "gpus", curve->gpus);
    for (enum variant_axis axis = VARIANT_AXIS_COUNT; axis-- > 0;) /* the released order */
        if (variant_axes[axis].competes && !variant_axes[axis].appended)
            add_axis(row, decision, rated, axis);
    add_text(row, "backend", curve->backend);
    add_text(row, "variant", variant);
    add_text(row, "date", date);
    add_text(row, "status", curve_status_names[curve->status]);
    add_text(row, "stop_reason", curve->stop_reason);
    free(variant);
}

/* Backends have different recommended batches, so only the time per item is comparable. */
static double seconds_per_item(const struct rated_curve *rated) {
    const struct batch_stats *size = rated ? rated->recommendation.recommended : NULL;
    return size ? 1 / size->throughput : NAN;
}

static void add_recommendation(struct named_cells *row, const struct rated_curve *rated) {
    const struct recommendation *recommendation = &rated->recommendation;
    const struct batch_stats none = {.throughput = NAN, .p99_ms = NAN};
    const struct batch_stats *size =
        recommendation->recommended ? recommendation->recommended : &none;
    add_text(row, "baseline", rated->baseline ? rated->baseline->curve->backend : "");
    add_number(row, "speedup", rated->speedup);
    add_number(row, "throughput", size->throughput);
    add_number(row, "best_throughput",
               recommendation->best ? recommendation->best->throughput : NAN);
    add_count(row, "recommended_batch", size->batch);
    add_count(row, "best_batch", recommendation->best ? recommendation->best->batch : 0);
    add_count(row, "max_batch", recommendation->max_batch);
    add_number(row, "time_latency", seconds_per_item(rated));
    add_number(row, "time_latency_eager", seconds_per_item(rated->baseline));
    add_number(row, "time_p99", size->p99_ms / 1e3);
    add_count(row, "memory_bytes", size->memory_bytes);
}

/* Its times are in seconds, like the other `time_` columns. */
static void add_tokens(struct named_cells *row, const struct rated_curve *rated) {
    const struct batch_stats none = {.throughput = NAN, .ttft_ms = NAN, .tpot_ms = NAN};
    const struct batch_stats *size = rated->recommendation.recommended;
    size = size && rated_curve_generates(rated) ? size : &none;
    add_number(row, "tokens_per_s",
               size->throughput * (double)rated->attributes.lengths.new_tokens);
    add_number(row, "tokens_per_s_per_user", 1000 / size->tpot_ms);
    add_number(row, "time_ttft", size->ttft_ms / 1e3);
    add_number(row, "time_tpot", size->tpot_ms / 1e3);
}

static const char *failure_message(const struct rated_curve *rated) {
    const struct curve *curve = rated->curve;
    if (rated->recommendation.recommended)
        return "";
    if (rated->recommendation.best)
        return rated_curve_generates(rated) ? "no batch size meets the budget"
                                            : "no batch size meets the latency budget";
    for (size_t i = 0; i < curve->points.count; i++) {
        const struct point *point = curve->points.at[i];
        if (point->role != ROLE_SURPLUS && point->status == POINT_OOM)
            return "out of memory";
        if (point->role != ROLE_SURPLUS && *point->message)
            return point->message;
    }
    if (*curve->message)
        return curve->message;
    return curve->status == CURVE_PARTIAL ? "not measured yet" : "no usable point";
}

static void add_checks(struct named_cells *row, const struct rated_curve *rated) {
    const struct points *points = &rated->curve->points;
    double discrepancy = NAN, load_ms = NAN, elapsed_s = NAN;
    bool ran = false, wrong = false;
    for (size_t i = 0; i < points->count; i++) {
        const struct point *point = points->at[i];
        if (!isnan(point->elapsed_s))
            elapsed_s = fmax(elapsed_s, 0) + point->elapsed_s;
        if (point->role == ROLE_SURPLUS)
            continue;
        ran |= point_ran(point);
        wrong |= point->status == POINT_WRONG;
        discrepancy = fmax(discrepancy, point->discrepancy);
        if (point_ran(point))
            load_ms = fmin(load_ms, point->load_ms);
    }
    add_number(row, "output_ok", ran ? !wrong : NAN);
    add_number(row, "discrepancies_abs", discrepancy);
    add_number(row, "time_export_success", load_ms / 1e3);
    add_number(row, "TIME_ITER", elapsed_s);
}

/* The causes that a report would give if the curve had no rivals. */
static void add_caveats(struct named_cells *row, struct rated_curve rated) {
    struct decision alone = {&rated, 1, .winner = rated.recommendation.recommended ? &rated : NULL};
    char *details = caveat_details(&alone);
    add_text(row, "caveat_details", details);
    free(details);
}

/* The appended axes get a prefix, because other tools' tables have a `mode` that is no key. Files
 * that do not use an axis get no column for it. `axes` has a bit for each that is used. */
static void add_appended_axes(struct named_cells *row, const struct rated_curve *rated,
                              unsigned axes) {
    for (enum variant_axis axis = 0; axis < VARIANT_AXIS_COUNT; axis++) {
        char *name = text_format("variant_%s", variant_axes[axis].name);
        if (axes >> axis & 1U)
            add_text(row, name, rated->attributes.axes[axis]);
        free(name);
    }
}

static unsigned appended_axes_in_use(const struct decisions *decisions) {
    unsigned axes = 0;
    for (size_t i = 0; i < decisions->curves.count; i++)
        for (enum variant_axis axis = 0; axis < VARIANT_AXIS_COUNT; axis++)
            if (variant_axes[axis].appended && *decisions->curves.at[i].attributes.axes[axis])
                axes |= 1U << axis;
    return axes;
}

static bool take_curve(struct loader *loader, const char *name, const struct decision *decision,
                       const struct rated_curve *rated, unsigned axes, size_t index,
                       struct error *error) {
    struct named_cells row = {0};
    add_identity(&row, decision, rated);
    add_appended_axes(&row, rated, axes);
    add_recommendation(&row, rated);
    if (axes >> VARIANT_GENERATE & 1U)
        add_tokens(&row, rated);
    add_checks(&row, rated);
    char *reason = remarks_reason(failure_message(rated), rated->curve);
    add_text(&row, "ERR_run", reason);
    free(reason);
    add_caveats(&row, *rated);
    bool ok = index > 0 ||
              loader_begin(loader, name, (const char *const *)row.names.at, row.names.count, error);
    loader->format.marks = MARK_POINT;
    ok = ok &&
         loader_row(loader, (const char *const *)row.cells.at, row.cells.count, index + 1, error);
    strings_free(&row.names);
    strings_free(&row.cells);
    return ok;
}

bool result_files_read(struct loader *loader, const char *name, struct results *results,
                       struct error *error) {
    struct curves curves = {0}, replaced = {0};
    struct decisions decisions = {0};
    finalize_results(results);
    current_curves(results, &curves);
    current_replaced(results, &replaced);
    for (size_t i = 0; i < replaced.count; i++)
        loader_drop(loader, DROP_OLDER);
    if (!curves.count)
        log_warning("%s: skipped: there is no curve of a sweep in it", name);
    decisions_make(curves.at, curves.count, &(struct decision_options){.budget = BUDGET_NONE},
                   &decisions);
    bool ok = true;
    unsigned axes = appended_axes_in_use(&decisions);
    for (size_t i = 0, index = 0; i < decisions.list.count; i++) {
        const struct decision *decision = &decisions.list.at[i];
        for (size_t j = 0; ok && j < decision->count; j++)
            ok = take_curve(loader, name, decision, &decision->curves[j], axes, index++, error);
    }
    decisions_free(&decisions);
    free(curves.at);
    free(replaced.at);
    return ok || error_wrap(error, "%s", name);
}
