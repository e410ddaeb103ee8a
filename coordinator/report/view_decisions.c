/* For people: the decision table, and every curve's answer. */
#include <math.h>
#include <time.h>

#include "coordinator/analysis/caveats.h"
#include "coordinator/report/grid.h"
#include "coordinator/report/json_rows.h"
#include "coordinator/report/views.h"

static const double ample_headroom = 0.5;

/* In the order of importance, since what does not fit the width goes to a second table. */
static const struct text_table_column decision_columns[] = {
    VIEW_TASK_COLUMNS,
    {"device", "device", STYLE_PLAIN, HOIST_NEVER},
    {"backend", "backend", STYLE_PLAIN, HOIST_NEVER},
    {"dtype", "dtype", STYLE_PLAIN, HOIST_IF_ALL},
    {"parallel", "parallel", STYLE_PLAIN, HOIST_IF_ALL},
    {"batch", "batch", STYLE_PLAIN, HOIST_NEVER},
    {"throughput", "items/s", STYLE_PLAIN, HOIST_NEVER},
    {"p99_ms", "p99 ms", STYLE_PLAIN, HOIST_NEVER},
    {"budget", "budget", STYLE_PLAIN, HOIST_IF_ALL},
    {"memory_bytes", "memory", STYLE_BYTES, HOIST_NEVER},
    {"caveats", "note", STYLE_PLAIN, HOIST_NEVER},
    {"speedup", "speedup", STYLE_RATIO, HOIST_NEVER},
    {"second", "runner-up", STYLE_PLAIN, HOIST_NEVER},
    {"cost_per_million", "cost/million", STYLE_PLAIN, HOIST_NEVER},
    {"baseline", "baseline", STYLE_PLAIN, HOIST_IF_ALIKE},
    {"tied_batches", "tied batches", STYLE_PLAIN, HOIST_NEVER},
    {"headroom", "headroom", STYLE_PERCENT, HOIST_NEVER},
    {"scaling_efficiency", "scaling", STYLE_PERCENT, HOIST_NEVER},
    {"tflops", "TFLOP/s", STYLE_PLAIN, HOIST_NEVER},
    {"algbw_gb_s", "algbw GB/s", STYLE_PLAIN, HOIST_NEVER},
    {"busbw_gb_s", "busbw GB/s", STYLE_PLAIN, HOIST_NEVER},
    {"joules_per_item", "J/item", STYLE_PLAIN, HOIST_NEVER},
    {0},
};

static const struct text_table_column curve_columns[] = {
    VIEW_TASK_COLUMNS,
    {"device", "device", STYLE_PLAIN, HOIST_NEVER},
    {"backend", "backend", STYLE_PLAIN, HOIST_NEVER},
    {"dtype", "dtype", STYLE_PLAIN, HOIST_IF_ALL},
    {"parallel", "parallel", STYLE_PLAIN, HOIST_IF_ALL},
    {"recommended_batch", "use batch", STYLE_PLAIN, HOIST_NEVER},
    {"recommended.throughput", "items/s", STYLE_PLAIN, HOIST_NEVER},
    {"speedup", "speedup", STYLE_RATIO, HOIST_NEVER},
    {"scaling_efficiency", "scaling", STYLE_PERCENT, HOIST_NEVER},
    {"recommended.tflops", "TFLOP/s", STYLE_PLAIN, HOIST_NEVER},
    {"best_batch", "best", STYLE_PLAIN, HOIST_NEVER},
    {"best_throughput", "best items/s", STYLE_PLAIN, HOIST_NEVER},
    {"max_batch", "max", STYLE_PLAIN, HOIST_NEVER},
    {"ended", "ended", STYLE_PLAIN, HOIST_NEVER},
    {0},
};

static const struct text_table_column replaced_columns[] = {
    {"planned", "planned (UTC)", STYLE_PLAIN, HOIST_NEVER},
    {"fingerprint", "fingerprint", STYLE_PLAIN, HOIST_NEVER},
    {"label", "curve", STYLE_PLAIN, HOIST_NEVER},
    {"best_batch", "best batch", STYLE_PLAIN, HOIST_NEVER},
    {"best_throughput", "best items/s", STYLE_PLAIN, HOIST_NEVER},
    {"status", "status", STYLE_PLAIN, HOIST_NEVER},
    {"device_class", "class", STYLE_PLAIN, HOIST_IF_ALL},
    {"device", "device", STYLE_PLAIN, HOIST_NEVER},
    {0},
};

/* Says how an alternative differs from the decision. */
static void describe(struct text *text, const cJSON *other, const cJSON *decision) {
    static const char *const keys[] = {"backend", "dtype", "parallel"};
    size_t start = text->length;
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        const char *value = json_text(other, keys[i], "");
        if (*value && !text_equal(value, json_text(decision, keys[i], "")))
            text_addf(text, "%s%s", text->length > start ? " " : "", value);
    }
    if (text->length == start)
        text_addf(text, "batch %.0f", json_number(other, "batch", 0));
}

static void add_second(cJSON *decision) {
    const cJSON *second = json_get(decision, "runner_up");
    struct text text = {0};
    if (cJSON_IsObject(second)) {
        describe(&text, second, decision);
        if (json_flag(second, "tie", false))
            text_add(&text, " (tie)");
        else
            text_addf(&text, " (%.2fx)", json_number(second, "ratio", NAN));
    }
    cJSON_AddStringToObject(decision, "second", text.data ? text.data : "");
    free(text.data);
}

/* Where nothing meets the budget, the lowest p99 that was seen. */
static void add_closest(cJSON *decision) {
    const cJSON *closest = json_get(decision, "closest");
    if (!cJSON_IsObject(closest))
        return;
    char *p99 = format_number(json_number(closest, "p99_ms", NAN), STYLE_PLAIN);
    char *text = text_format(">= %s", p99);
    json_set(decision, "p99_ms", cJSON_CreateString(text));
    free(text);
    free(p99);
}

static void add_budget(cJSON *decision) {
    double budget = json_number(decision, "latency_budget_ms", NAN);
    char *text = isnan(budget) ? text_copy("") : text_format("%g ms", budget);
    cJSON_AddStringToObject(decision, "budget", text);
    free(text);
}

void view_add_cells(const struct report *report, struct table *table,
                    const struct text_table_column *columns, cJSON *json_row) {
    (void)columns;
    if (!report->has_gangs)
        cJSON_DeleteItemFromObject(json_row, "gpus");
    table_add_row(table, json_row);
    cJSON_Delete(json_row);
}

/* A lone backend is its own baseline, which says nothing. */
static void add_row(struct table *table, const struct text_table_column *columns, cJSON *json_row,
                    const struct report *report, const struct decision *decision) {
    if (decision->count == 1) {
        cJSON_DeleteItemFromObject(json_row, "speedup");
        cJSON_DeleteItemFromObject(json_row, "baseline");
    }
    view_add_cells(report, table, columns, json_row);
}

static void print_table(const char *title, const char *device_class, struct table *table,
                        const struct text_table_column *columns, size_t key_columns, FILE *out) {
    char *full = text_format("%s on %s", title, device_class);
    text_table_print(full, table, columns, key_columns, out);
    free(full);
    table_free(table);
}

void view_legend(const struct report *report, FILE *out) {
    const struct decisions *decisions = &report->decisions;
    bool set_apart = decisions->classes.count > 1; /* or it would seem the last class's alone */
    for (size_t i = 0; caveat_at(i); i++) {
        const struct caveat *caveat = caveat_at(i);
        bool used = false;
        for (size_t j = 0; j < decisions->list.count && !used; j++)
            used = caveat->applies(&decisions->list.at[j]);
        if (!used)
            continue;
        fprintf(out, "%s  %s: %s\n", set_apart ? "\n" : "", caveat->word, caveat->meaning);
        set_apart = false;
    }
}

/* Leaves out what would only widen the table: ample headroom, and a rate that the table of every
 * backend has. */
static void drop_minor(cJSON *json_row, const struct decision *decision) {
    if (json_number(json_row, "headroom", 1) >= ample_headroom)
        cJSON_DeleteItemFromObject(json_row, "headroom");
    if (!grid_has_single_size(decision))
        cJSON_DeleteItemFromObject(json_row, "tflops");
}

void view_decisions(const struct report *report, const char *device_class, FILE *out) {
    struct table table = {0};
    text_table_add_columns(&table, decision_columns);
    for (size_t i = 0; i < report->decisions.list.count; i++) {
        const struct decision *decision = &report->decisions.list.at[i];
        if (!view_is_on(decision, device_class))
            continue;
        cJSON *json_row = json_row_of_decision(decision);
        add_second(json_row);
        add_closest(json_row);
        add_budget(json_row);
        drop_minor(json_row, decision);
        add_row(&table, decision_columns, json_row, report, decision);
    }
    print_table("Recommendations", device_class, &table, decision_columns, VIEW_TASK_KEYS + 1, out);
}

void view_curves(const struct report *report, const char *device_class, FILE *out) {
    struct table table = {0};
    text_table_add_columns(&table, curve_columns);
    for (size_t i = 0; i < report->decisions.list.count; i++) {
        const struct decision *decision = &report->decisions.list.at[i];
        if (!view_is_on(decision, device_class) || grid_has_single_size(decision))
            continue;
        for (size_t j = 0; j < decision->count; j++) {
            const struct curve *curve = decision->curves[j].curve;
            cJSON *json_row = json_row_of_curve(&decision->curves[j]);
            cJSON_AddStringToObject(json_row, "ended",
                                    curve->status == CURVE_COMPLETE
                                        ? curve->stop_reason
                                        : curve_status_names[curve->status]);
            /* Without a budget it is within 2% of the recommended batch's. */
            if (isnan(decision->curves[j].latency_budget_ms))
                cJSON_DeleteItemFromObject(json_row, "best_throughput");
            add_row(&table, curve_columns, json_row, report, decision);
        }
    }
    /* With every column a key, a long row stays on its line. */
    print_table("Every backend", device_class, &table, curve_columns, table.columns.count, out);
}

static void add_date(cJSON *json_row, double seconds) {
    enum {
        LATEST_YEAR = 9999
    };
    time_t when = (time_t)fmin(fmax(seconds, 0), (LATEST_YEAR - 1970) * 365.0 * 86400);
    struct tm parts;
    char date[32];
    if (when && gmtime_r(&when, &parts) && strftime(date, sizeof date, "%F %R", &parts))
        cJSON_AddStringToObject(json_row, "planned", date);
}

void view_replaced(const struct report *report, FILE *out) {
    struct table table = {0};
    text_table_add_columns(&table, replaced_columns);
    for (size_t i = 0; i < report->replaced.count; i++) {
        const struct rated_curve *rated = &report->replaced.at[i];
        cJSON *json_row = json_row_of_curve(rated);
        char *label = curve_label(rated->curve);
        cJSON_AddStringToObject(json_row, "label", label);
        add_date(json_row, rated->curve->planned);
        table_add_row(&table, json_row);
        free(label);
        cJSON_Delete(json_row);
    }
    text_table_print("Older curves, since measured again", &table, replaced_columns, 2, out);
    table_free(&table);
}
