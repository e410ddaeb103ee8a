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

static const struct column token_decision_columns[] = {
    {.key = "batch"},
    {"tokens_per_s", .name = "tokens/s"},
    {"tokens_per_s_per_user", .name = "per user"},
    {"ttft_ms", .name = "TTFT ms"},
    {"tpot_ms", .name = "TPOT ms"},
    {"caveats", .name = "note"},
    {"memory_bytes", "memory", .style = STYLE_BYTES},
    {"oom_batch", .name = "OOM at"},
    {"cost_per_million_tokens", .name = "cost/M tokens"},
    {"joules_per_million_tokens", .name = "J/M tokens"},
    {"budget", .in_title = TITLE_IF_SAME},
    {"ttft_p99_ms", .name = "p99 TTFT"},
    {"tpot_p99_ms", .name = "p99 TPOT"},
    {"p99_ms", .name = "p99 ms"},
    {"tokens_per_s_per_gpu", .name = "per GPU"},
    {"scaling_efficiency", "scaling", .style = STYLE_PERCENT},
    {"output_error", .name = "error"},
    {"speedup_over_source", "over source", .style = STYLE_RATIO},
    {"speedup", .style = STYLE_RATIO},
    {"runner_up_label", .name = "runner-up"},
    {"baseline", .in_title = TITLE_IF_SAME_OR_BLANK},
    {"tied_batches", .name = "tied batches"},
    {"headroom", .style = STYLE_PERCENT},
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

static const struct column token_curve_columns[] = {
    {"recommended_batch", .name = "use batch"},
    {"recommended.tokens_per_s", .name = "tokens/s"},
    {"recommended.tokens_per_s_per_user", .name = "per user"},
    {"recommended.ttft_ms", .name = "TTFT ms"},
    {"recommended.tpot_ms", .name = "TPOT ms"},
    {"output_error", .name = "error"},
    {"speedup_over_source", "over source", .style = STYLE_RATIO},
    {"speedup", .style = STYLE_RATIO},
    {"scaling_efficiency", "scaling", .style = STYLE_PERCENT},
    {"best_batch", .name = "best"},
    {"best_tokens_per_s", .name = "best tokens/s"},
    {"max_batch", .name = "max"},
    {"oom_batch", .name = "OOM at"},
    {.key = "ended"},
    {"remark", .name = "note"},
    {0},
};

/* Models that generate text have tables of their own. */
static const struct kind {
    bool generates;
    const char *subject; /* for a title */
    const struct column *decision_columns, *curve_columns;
} kinds[] = {
    {false, "", decision_columns, curve_columns},
    {true, " for generation", token_decision_columns, token_curve_columns},
};

static const struct column replaced_columns[] = {
    {"planned", .name = "planned (UTC)"},
    {.key = "fingerprint"},
    {"label", .name = "curve"},
    {"best_batch", .name = "best batch"},
    {"best_throughput", .name = "best items/s"},
    {"best_tokens_per_s", .name = "best tokens/s"},
    {.key = "status"},
    {"device_class", "class", .in_title = TITLE_IF_SAME},
    {.key = "device"},
    {0},
};

static bool is_on(const struct decision *decision, const char *device_class) {
    return text_equal(decision->curves->curve->device_class, device_class);
}

static bool belongs(const struct decision *decision, const struct kind *kind,
                    const char *device_class) {
    return is_on(decision, device_class) &&
           rated_curve_generates(decision->curves) == kind->generates;
}

static struct table start_table(const struct decisions *decisions) {
    struct table table = json_rows_table(decisions);
    table_add_keys(&table, "device member backend");
    table.name_columns++;
    json_rows_add_axis_columns(&table, true);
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

/* A generation's p99 is shown where the budget limits it. */
static void add_budget(cJSON *row, bool generates) {
    static const struct {
        const char *name, *limit, *p99;
    } times[] = {{"TTFT ", "ttft_budget_ms", "ttft_p99_ms"},
                 {"TPOT ", "tpot_budget_ms", "tpot_p99_ms"},
                 {"latency ", "latency_budget_ms", "p99_ms"}};
    struct text budget = {0};
    for (size_t i = 0; i < COUNT_OF(times); i++) {
        double limit = json_number(row, times[i].limit, NAN);
        if (!isnan(limit))
            text_add_item(&budget, " and ", "%s%g ms", generates ? times[i].name : "", limit);
        else if (generates)
            cJSON_DeleteItemFromObject(row, times[i].p99);
    }
    cJSON_AddStringToObject(row, "budget", budget.length ? budget.data : "");
    free(budget.data);
}

static cJSON *decision_row(const struct decision *decision) {
    cJSON *row = json_row_of_decision(decision);
    const cJSON *runner_up = json_get(row, "runner_up"), *closest = json_get(row, "closest");
    bool generates = rated_curve_generates(decision->curves);
    if (cJSON_IsObject(runner_up))
        add_runner_up_label(row, runner_up);
    else
        cJSON_AddStringToObject(row, "runner_up_label", "");
    add_budget(row, generates);
    if (cJSON_IsObject(closest) && !generates)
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
    if (decision->curves->curve->gpus <= 1)
        cJSON_DeleteItemFromObject(row, "tokens_per_s_per_gpu");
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

static void print_decisions(const struct decisions *decisions, const struct kind *kind,
                            const char *device_class, FILE *out) {
    struct table table = start_table(decisions);
    table_add_columns(&table, kind->decision_columns);
    for (size_t i = 0; i < decisions->list.count; i++) {
        const struct decision *decision = &decisions->list.at[i];
        if (belongs(decision, kind, device_class))
            add_row(&table, decision_row(decision), decision);
    }
    table_print_titled(&table, out, "Recommendations%s on %s", kind->subject, device_class);
    table_free(&table);
}

void view_decisions(const struct decisions *decisions, FILE *out) {
    struct footnotes footnotes = {0};
    for (size_t i = 0; i < decisions->classes.count; i++) {
        for (size_t j = 0; j < COUNT_OF(kinds); j++)
            print_decisions(decisions, &kinds[j], decisions->classes.at[i], out);
        footnotes_print(&footnotes, decisions, decisions->classes.at[i], out);
        print_converted_files(decisions, decisions->classes.at[i], out);
    }
    footnotes_free(&footnotes);
    if (caveat_of_queueing_applies(decisions))
        fprintf(out, "\n%s\n", caveat_of_queueing);
}

static void print_curves(const struct decisions *decisions, const struct kind *kind,
                         const char *device_class, FILE *out) {
    struct table table = start_table(decisions);
    /* A long row stays on its line. A generation's rows are all long, so they are split. */
    table.name_columns = kind->generates ? table.columns.count : 0;
    table_add_columns(&table, kind->curve_columns);
    for (size_t i = 0; i < decisions->list.count; i++) {
        const struct decision *decision = &decisions->list.at[i];
        if (!belongs(decision, kind, device_class) || view_sizes_is_single(decision))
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
            if (!budget_is_set(decision->curves[j].budget))
                cJSON_DeleteItemFromObject(row, kind->generates ? "best_tokens_per_s"
                                                                : "best_throughput");
            add_row(&table, row, decision);
        }
    }
    table_print_titled(&table, out, "Every backend%s on %s", kind->subject, device_class);
    table_free(&table);
}

void view_decisions_curves(const struct decisions *decisions, const char *device_class, FILE *out) {
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        print_curves(decisions, &kinds[i], device_class, out);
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
        generation_show_tokens(row, curves[i].curve, (const char *[]){NULL});
        if (rated_curve_generates(&curves[i]))
            cJSON_DeleteItemFromObject(row, "best_throughput");
        add_date(row, curves[i].curve->planned);
        table_add_row(&table, row);
        free(label);
        cJSON_Delete(row);
    }
    table_print_titled(&table, out, "Older curves, since measured again");
    table_free(&table);
}
