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

void view_json(const struct report *report, FILE *out) {
    fputs("{\"curves\": [", out);
    for (size_t i = 0; contender_at(report, i); i++) {
        cJSON *curve = curve_at(report, i);
        cJSON_AddItemToObject(curve, "points", points_of(contender_at(report, i)));
        format_print_json_item(curve, i, out);
    }
    fputs("\n], \"decisions\": [", out);
    for (size_t i = 0; i < report->decisions.list.count; i++)
        format_print_json_item(json_row_of_decision(&report->decisions.list.at[i]), i, out);
    fputs("\n], \"remarks\": [", out);
    struct remarks remarks;
    remarks_gather(&report->decisions, &remarks);
    for (size_t i = 0; i < remarks.groups.count; i++)
        format_print_json_item(json_row_of_remarks(remarks.groups.at[i]), i, out);
    remarks_free(&remarks);
    fputs("\n]}\n", out);
}

void view_decisions_csv(const struct report *report, FILE *out) {
    struct table table = {0};
    table_add_keys(
        &table,
        "model dims device_class gpus device backend dtype parallel batch throughput interval.low "
        "interval.high mean_ms p50_ms p99_ms samples latency_budget_ms budget_verified "
        "memory_bytes headroom baseline speedup runner_up.backend runner_up.dtype runner_up.batch "
        "runner_up.throughput runner_up.tie tied_batches scaling_efficiency tflops algbw_gb_s "
        "busbw_gb_s joules_per_item cost_per_million caveats");
    for (size_t i = 0; i < report->decisions.list.count; i++) {
        cJSON *decision = json_row_of_decision(&report->decisions.list.at[i]);
        table_add_row(&table, decision);
        cJSON_Delete(decision);
    }
    table_print(&table, FORMAT_CSV, NULL, out);
    table_free(&table);
}

void view_points_csv(const struct report *report, FILE *out) {
    struct table table = {0};
    table_add_keys(&table,
                   "model dims device_class gpus backend dtype parallel fingerprint current");
    size_t curve_columns = table.columns.count;
    table_add_keys(&table,
                   "batch status role stage samples_taken samples_kept mean_ms p50_ms p99_ms "
                   "throughput interval.low interval.high device_ms compile_ms memory_bytes "
                   "power_w joules_per_item sm_clock_mhz memory_clock_mhz temperature_c throttle "
                   "other_processes tflops message_bytes algbw_gb_s busbw_gb_s cost_per_million "
                   "discrepancy flags rank host device members message log");
    for (size_t i = 0; contender_at(report, i); i++) {
        cJSON *curve = curve_at(report, i), *points = points_of(contender_at(report, i)), *point;
        cJSON_ArrayForEach (point, points) {
            for (size_t j = 0; j < curve_columns; j++)
                table_add_json(&table, json_get(curve, table.columns.at[j].key));
            table_add_row(&table, point);
        }
        cJSON_Delete(points);
        cJSON_Delete(curve);
    }
    table_print(&table, FORMAT_CSV, NULL, out);
    table_free(&table);
}
