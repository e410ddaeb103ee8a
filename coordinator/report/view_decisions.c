#include "coordinator/report/view_decisions.h"

#include <math.h>
#include <time.h>

#include "coordinator/analysis/caveats.h"
#include "coordinator/output/json_row.h"
#include "coordinator/report/footnotes.h"
#include "coordinator/report/json_rows.h"
#include "coordinator/report/view_sizes.h"

static const double ample_headroom = 0.5;

/* The most important come first, because those that do not fit move to a second block. */
static const struct column decision_columns[] = {
    {.key = "batch"},
    {"throughput", .name = "items/s"},
    {"p99_ms", .name = "p99 ms"},
    {"budget", .in_title = TITLE_IF_SAME},
    {"memory_bytes", "memory", .style = STYLE_BYTES},
    {"caveats", .name = "note"},
    {"max_batch", .name = "max batch"},
    {"output_error", .name = "error"},
    {"speedup_over_source", "over source", .style = STYLE_RATIO},
    {"speedup", .style = STYLE_RATIO},
    {"runner_up_label", .name = "runner-up"},
    {"cost_per_million", .name = "cost/million"},
    {"baseline", .in_title = TITLE_IF_SAME_OR_BLANK},
    {"tied_batches", .name = "tied batches"},
    {"headroom", .style = STYLE_PERCENT},
    {"scaling_efficiency", "scaling", .style = STYLE_PERCENT},
    {"tflops", .name = "TFLOP/s"},
    {"algbw_gb_s", .name = "algbw GB/s"},
    {"busbw_gb_s", .name = "busbw GB/s"},
    {"joules_per_item", .name = "J/item"},
    {0},
};

static const struct column curve_columns[] = {
    {"recommended_batch", .name = "use batch"},
    {"recommended.throughput", .name = "items/s"},
    {"output_error", .name = "error"},
    {"speedup_over_source", "over source", .style = STYLE_RATIO},
    {"speedup", .style = STYLE_RATIO},
    {"scaling_efficiency", "scaling", .style = STYLE_PERCENT},
    {"recommended.tflops", .name = "TFLOP/s"},
    {"best_batch", .name = "best"},
    {"best_throughput", .name = "best items/s"},
    {"max_batch", .name = "max"},
    {.key = "ended"},
    {"remark", .name = "note"},
    {0},
};

static const struct column replaced_columns[] = {
    {"planned", .name = "planned (UTC)"},
    {.key = "fingerprint"},
    {"label", .name = "curve"},
    {"best_batch", .name = "best batch"},
    {"best_throughput", .name = "best items/s"},
    {.key = "status"},
    {"device_class", "class", .in_title = TITLE_IF_SAME},
    {.key = "device"},
    {0},
};

static bool is_on(const struct decision *decision, const char *device_class) {
    return text_equal(decision->curves->curve->device_class, device_class);
}

static struct table start_table(const struct decisions *decisions, const struct column *columns) {
    struct table table = json_rows_table(decisions);
    table_add_keys(&table, "device member backend");
    table.name_columns++;
    json_rows_add_axis_columns(&table, true);
    table_add_columns(&table, columns);
    return table;
}

/* Whether its curves run different files or precisions of the model. */
static bool has_conversions(const struct decision *decision) {
    const struct rated_curve *first = decision->curves;
    for (const struct rated_curve *rated = first; rated < first + decision->count; rated++)
        if (*rated->curve->converted_file || *rated->curve->group ||
            (rated->recommendation.best && decision->source &&
             rated->attributes.precision != decision->source->attributes.precision))
            return true;
    return false;
}

/* Frees the row. A lone curve is its own baseline, so its speedup is left out. */
static void add_row(struct table *table, cJSON *row, const struct decision *decision) {
    json_set(row, "model", cJSON_CreateString(curve_row_name(decision->curves->curve)));
    if (!has_conversions(decision)) {
        cJSON_DeleteItemFromObject(row, "speedup_over_source");
        cJSON_DeleteItemFromObject(row, "output_error");
    }
    if (decision->count == 1) {
        cJSON_DeleteItemFromObject(row, "speedup");
        cJSON_DeleteItemFromObject(row, "baseline");
    }
    table_add_row(table, row);
    cJSON_Delete(row);
}

static void add_if_different(struct text *label, const cJSON *other, const cJSON *winner,
                             const char *key) {
    const char *value = json_text(other, key, "");
    if (*value && !text_equal(value, json_text(winner, key, "")))
        text_addf(label, "%s ", value);
}

/* Names the runner-up by how it differs from the winner, as in "fp32 (0.80x)". */
static void add_runner_up_label(cJSON *row, const cJSON *runner_up) {
    struct text label = {0};
    add_if_different(&label, runner_up, row, "member");
    add_if_different(&label, runner_up, row, "backend");
    for (size_t i = 0; i < VARIANT_AXIS_COUNT; i++)
        add_if_different(&label, runner_up, row, variant_axes[i].name);
    if (!label.length)
        text_addf(&label, "batch %.0f ", json_number(runner_up, "batch", 0));
    char *ratio = format_number(json_number(runner_up, "ratio", NAN), STYLE_RATIO);
    text_addf(&label, "(%s)", json_flag(runner_up, "tie", false) ? "tie" : ratio);
    free(ratio);
    json_row_text(row, "runner_up_label", label.data);
    free(label.data);
}

static bool ran_out_of_memory(const struct curve *curve) {
    for (size_t i = 0; i < curve->points.count; i++)
        if (curve->points.at[i]->status == POINT_OOM && curve->points.at[i]->role != ROLE_SURPLUS)
            return true;
    return false;
}

static cJSON *at_least(double number) {
    char text[64], *shown = format_number(number, STYLE_PLAIN);
    snprintf(text, sizeof text, ">= %s", shown);
    free(shown);
    return cJSON_CreateString(text);
}

static cJSON *decision_row(const struct decision *decision) {
    cJSON *row = json_row_of_decision(decision);
    const cJSON *runner_up = json_get(row, "runner_up"), *closest = json_get(row, "closest");
    char text[64] = "";
    if (cJSON_IsObject(runner_up))
        add_runner_up_label(row, runner_up);
    else
        cJSON_AddStringToObject(row, "runner_up_label", "");
    double budget = json_number(row, "latency_budget_ms", NAN);
    if (!isnan(budget))
        snprintf(text, sizeof text, "%g ms", budget);
    cJSON_AddStringToObject(row, "budget", text);
    if (cJSON_IsObject(closest))
        json_set(row, "p99_ms", at_least(json_number(closest, "p99_ms", NAN)));
    /* These would only widen the table. "Every backend" has the TFLOP/s of the other models. */
    if (json_number(row, "headroom", 1) >= ample_headroom)
        cJSON_DeleteItemFromObject(row, "headroom");
    if (!*decision->curves->attributes.axes[VARIANT_MODE])
        cJSON_DeleteItemFromObject(row, "max_batch");
    else if (decision->winner && !ran_out_of_memory(decision->winner->curve))
        json_set(row, "max_batch", at_least(json_number(row, "max_batch", NAN)));
    if (!view_sizes_is_single(decision))
        cJSON_DeleteItemFromObject(row, "tflops");
    return row;
}

static void print_converted_files(const struct decisions *decisions, const char *device_class,
                                  FILE *out) {
    for (size_t i = 0; i < decisions->list.count; i++) {
        const struct decision *decision = &decisions->list.at[i];
        if (!is_on(decision, device_class) || !decision->winner ||
            !*decision->winner->curve->converted_file)
            continue;
        char *label = curve_label(decision->winner->curve);
        format_print_line(out, "  %s ran %s", label, decision->winner->curve->converted_file);
        free(label);
    }
}

void view_decisions(const struct decisions *decisions, FILE *out) {
    struct footnotes footnotes = {0};
    for (size_t i = 0; i < decisions->classes.count; i++) {
        struct table table = start_table(decisions, decision_columns);
        for (size_t j = 0; j < decisions->list.count; j++) {
            const struct decision *decision = &decisions->list.at[j];
            if (is_on(decision, decisions->classes.at[i]))
                add_row(&table, decision_row(decision), decision);
        }
        table_print_titled(&table, out, "Recommendations on %s", decisions->classes.at[i]);
        table_free(&table);
        footnotes_print(&footnotes, decisions, decisions->classes.at[i], out);
        print_converted_files(decisions, decisions->classes.at[i], out);
    }
    footnotes_free(&footnotes);
    if (caveat_of_queueing_applies(decisions))
        fprintf(out, "\n%s\n", caveat_of_queueing);
}

void view_decisions_curves(const struct decisions *decisions, const char *device_class, FILE *out) {
    struct table table = start_table(decisions, curve_columns);
    table.name_columns = 0; /* a long row stays on its line */
    for (size_t i = 0; i < decisions->list.count; i++) {
        const struct decision *decision = &decisions->list.at[i];
        if (!is_on(decision, device_class) || view_sizes_is_single(decision))
            continue;
        for (size_t j = 0; j < decision->count; j++) {
            const struct curve *curve = decision->curves[j].curve;
            cJSON *row = json_row_of_curve(&decision->curves[j]);
            cJSON_AddStringToObject(row, "ended",
                                    curve->status == CURVE_COMPLETE
                                        ? curve->stop_reason
                                        : curve_status_names[curve->status]);
            json_row_number(row, "output_error",
                            json_number(json_get(row, "recommended"), "output_error", NAN));
            if (curve->source_only)
                json_row_text(row, "remark", "source only");
            /* Without a budget, the best throughput is within 2% of the recommended batch's. */
            if (isnan(decision->curves[j].budget.latency_ms))
                cJSON_DeleteItemFromObject(row, "best_throughput");
            add_row(&table, row, decision);
        }
    }
    table_print_titled(&table, out, "Every backend on %s", device_class);
    table_free(&table);
}

static void add_date(cJSON *row, double seconds) {
    static const double year_9999 = (9999 - 1970) * 365.0 * 86400;
    time_t when = (time_t)fmin(fmax(seconds, 0), year_9999);
    struct tm parts;
    char date[32];
    if (when && gmtime_r(&when, &parts) && strftime(date, sizeof date, "%F %R", &parts))
        cJSON_AddStringToObject(row, "planned", date);
}

void view_decisions_replaced(const struct decisions *decisions, FILE *out) {
    const struct rated_curve *curves = decisions->replaced.at;
    struct table table = {.name_columns = 2};
    table_add_columns(&table, replaced_columns);
    for (size_t i = 0; i < decisions->replaced.count; i++) {
        cJSON *row = json_row_of_curve(&curves[i]);
        char *label = curve_label(curves[i].curve);
        json_row_text(row, "label", label);
        add_date(row, curves[i].curve->planned);
        table_add_row(&table, row);
        free(label);
        cJSON_Delete(row);
    }
    table_print_titled(&table, out, "Older curves, since measured again");
    table_free(&table);
}
