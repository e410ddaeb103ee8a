/* The report for programs: JSON and CSV. */
#include "coordinator/report/json_rows.h"
#include "coordinator/report/views.h"

/* The curves that count, then those that they replaced; NULL past the last. */
static const struct rated_curve *contender_at(const struct report *report, size_t index) {
    size_t counting = report->decisions.curves.count;
    if (index < counting)
        return &report->decisions.curves.at[index];
    return index - counting < report->replaced.count ? &report->replaced.at[index - counting]
                                                     : NULL;
}

static cJSON *curve_at(const struct report *report, size_t index) {
    cJSON *curve = json_row_of_curve(contender_at(report, index));
    cJSON_AddBoolToObject(curve, "current", index < report->decisions.curves.count);
    return curve;
}

static cJSON *points_of(const struct rated_curve *rated) {
    cJSON *list = cJSON_CreateArray();
    struct points points = current_sorted_points(rated->curve);
    for (size_t i = 0; i < points.count; i++)
        cJSON_AddItemToArray(list, json_row_of_point(rated, points.at[i]));
    free(points.at);
    return list;
}

/* An item a line, each freed in its turn, so that the whole is never in memory. */
static void print_item(cJSON *item, size_t index, FILE *out) {
    fputs(index ? ",\n" : "\n", out);
    format_print_json(item, out);
    cJSON_Delete(item);
}

void view_json(const struct report *report, FILE *out) {
    fputs("{\"curves\": [", out);
    for (size_t i = 0; contender_at(report, i); i++) {
        cJSON *curve = curve_at(report, i);
        cJSON_AddItemToObject(curve, "points", points_of(contender_at(report, i)));
        print_item(curve, i, out);
    }
    fputs("\n], \"decisions\": [", out);
    for (size_t i = 0; i < report->decisions.list.count; i++)
        print_item(json_row_of_decision(&report->decisions.list.at[i]), i, out);
    fputs("\n], \"remarks\": [", out);
    struct remarks remarks;
    remarks_gather(&report->decisions, &remarks);
    for (size_t i = 0; i < remarks.groups.count; i++)
        print_item(json_row_of_remarks(remarks.groups.at[i]), i, out);
    remarks_free(&remarks);
    fputs("\n]}\n", out);
}

static void add_keys(struct text_table_column *columns, const char *const *paths, size_t count) {
    for (size_t i = 0; i < count; i++)
        columns[i].path = paths[i];
}

// clang-format off
static const char *const decision_keys[] = {
    "model", "dims", "device_class", "gpus", "device", "backend", "dtype", "parallel", "batch",
    "throughput", "interval.low", "interval.high", "mean_ms", "p50_ms", "p99_ms", "samples",
    "latency_budget_ms", "budget_verified", "memory_bytes", "headroom", "baseline", "speedup",
    "runner_up.backend", "runner_up.dtype", "runner_up.batch", "runner_up.throughput",
    "runner_up.tie", "tied_batches", "scaling_efficiency", "tflops", "algbw_gb_s", "busbw_gb_s",
    "joules_per_item", "cost_per_million", "caveats"};

static const char *const curve_keys[] = {
    "model", "dims", "device_class", "gpus", "backend", "dtype", "parallel", "fingerprint",
    "current"};

static const char *const point_keys[] = {
    "batch", "status", "role", "stage", "samples_taken", "samples_kept", "mean_ms", "p50_ms",
    "p99_ms", "throughput", "interval.low", "interval.high", "device_ms", "compile_ms",
    "memory_bytes", "power_w", "joules_per_item", "sm_clock_mhz", "memory_clock_mhz",
    "temperature_c", "throttle", "other_processes", "tflops", "message_bytes", "algbw_gb_s",
    "busbw_gb_s", "cost_per_million", "discrepancy", "flags", "rank", "host", "device", "members",
    "message", "log"};
// clang-format on

void view_decisions_csv(const struct report *report, FILE *out) {
    struct text_table_column columns[COUNT_OF(decision_keys) + 1] = {0};
    add_keys(columns, decision_keys, COUNT_OF(decision_keys));
    struct table table = {0};
    text_table_add_columns(&table, columns);
    for (size_t i = 0; i < report->decisions.list.count; i++) {
        cJSON *decision = json_row_of_decision(&report->decisions.list.at[i]);
        text_table_add_cells(&table, columns, decision);
        cJSON_Delete(decision);
    }
    format_print(&table, FORMAT_CSV, NULL, out);
    table_free(&table);
}

void view_points_csv(const struct report *report, FILE *out) {
    struct text_table_column curve_columns[COUNT_OF(curve_keys) + 1] = {0};
    struct text_table_column point_columns[COUNT_OF(point_keys) + 1] = {0};
    add_keys(curve_columns, curve_keys, COUNT_OF(curve_keys));
    add_keys(point_columns, point_keys, COUNT_OF(point_keys));
    struct table table = {0};
    text_table_add_columns(&table, curve_columns);
    text_table_add_columns(&table, point_columns);
    for (size_t i = 0; contender_at(report, i); i++) {
        cJSON *curve = curve_at(report, i), *points = points_of(contender_at(report, i)), *point;
        cJSON_ArrayForEach (point, points) {
            text_table_add_cells(&table, curve_columns, curve);
            text_table_add_cells(&table, point_columns, point);
        }
        cJSON_Delete(points);
        cJSON_Delete(curve);
    }
    format_print(&table, FORMAT_CSV, NULL, out);
    table_free(&table);
}
