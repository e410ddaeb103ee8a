#include "coordinator/report/export.h"

#include "coordinator/analysis/caveats.h"
#include "coordinator/analysis/current.h"
#include "coordinator/report/hardware_json.h"
#include "coordinator/report/json_rows.h"

/* The row of a current curve or, past those, of a replaced one; NULL past the last. */
static cJSON *curve_row(const struct decisions *decisions, size_t index) {
    size_t current = decisions->curves.count;
    if (index >= current + decisions->replaced.count)
        return NULL;
    const struct rated_curve *rated =
        index < current ? &decisions->curves.at[index] : &decisions->replaced.at[index - current];
    cJSON *row = json_row_of_curve(rated);
    cJSON_AddBoolToObject(row, "current", index < current);
    cJSON *list = cJSON_AddArrayToObject(row, "points");
    struct points points = current_sorted_points(rated->curve);
    for (size_t i = 0; i < points.count; i++)
        cJSON_AddItemToArray(list, json_row_of_point(rated, points.at[i]));
    free(points.at);
    return row;
}

void export_json(const struct decisions *decisions, FILE *out) {
    fputs("{\"curves\": [", out);
    cJSON *curve;
    for (size_t i = 0; (curve = curve_row(decisions, i)); i++)
        format_print_json_item(curve, i, out);
    fputs("\n], \"decisions\": [", out);
    for (size_t i = 0; i < decisions->list.count; i++)
        format_print_json_item(json_row_of_decision(&decisions->list.at[i]), i, out);
    fputs("\n], \"hardware\": [", out);
    struct hardware hardware;
    hardware_make(decisions, &hardware);
    cJSON *verdict;
    for (size_t i = 0; (verdict = hardware_json(&hardware, i)); i++)
        format_print_json_item(verdict, i, out);
    hardware_free(&hardware);
    fputs("\n], \"remarks\": [", out);
    struct remarks remarks;
    remarks_gather(decisions, &remarks);
    for (size_t i = 0; i < remarks.groups.count; i++)
        format_print_json_item(json_row_of_remarks(remarks.groups.at[i]), i, out);
    remarks_free(&remarks);
    fputs("\n], \"missing\": [", out);
    for (size_t i = 0; decisions->results && i < decisions->results->missing.count; i++)
        format_print_json_item(cJSON_CreateString(decisions->results->missing.at[i]), i, out);
    if (decisions->lost.count)
        fputs("\n], \"failed_devices\": [", out);
    for (size_t i = 0; i < decisions->lost.count; i++)
        format_print_json_item(json_row_of_device(decisions->lost.at[i]), i, out);
    fputs("\n]}\n", out);
}

#define TOKEN_KEYS                                                                                 \
    "prompt_tokens new_tokens ttft_ms tpot_ms ttft_p99_ms tpot_p99_ms tokens_per_s "               \
    "tokens_per_s_per_user tokens_per_s_per_gpu cost_per_million_tokens joules_per_million_tokens"

static void add_axes(struct table *table, bool competing) {
    for (size_t i = 0; i < VARIANT_AXIS_COUNT; i++)
        if (variant_axes[i].competes == competing && !variant_axes[i].appended)
            table_add_keys(table, variant_axes[i].name);
}

/* An axis that no list of keys has placed comes last, so that no released column moves. */
static void add_other_axes(struct table *table) {
    for (size_t i = 0; i < VARIANT_AXIS_COUNT; i++) {
        bool is_placed = false;
        for (size_t j = 0; j < table->columns.count; j++)
            is_placed |= text_equal(table->columns.at[j].key, variant_axes[i].name);
        if (!is_placed)
            table_add_keys(table, variant_axes[i].name);
    }
}

/* The variant's axes stand on either side of the given keys, except those that are appended. */
static struct table start_csv(const char *keys) {
    struct table table = {0};
    table_add_keys(&table, "model");
    add_axes(&table, false);
    table_add_keys(&table, keys);
    add_axes(&table, true);
    return table;
}

void export_decisions_csv(const struct decisions *decisions, FILE *out) {
    struct table table = start_csv("device_class gpus device backend");
    table_add_keys(&table, "batch throughput interval.low interval.high mean_ms p50_ms p99_ms "
                           "samples latency_budget_ms budget_verified memory_bytes headroom "
                           "baseline speedup runner_up.backend runner_up.dtype runner_up.batch "
                           "runner_up.throughput runner_up.tie tied_batches scaling_efficiency "
                           "tflops algbw_gb_s busbw_gb_s joules_per_item cost_per_million caveats "
                           "caveat_details mode options member speedup_over_source output_error "
                           "converted_file max_batch " TOKEN_KEYS
                           " ttft_budget_ms tpot_budget_ms oom_batch");
    add_other_axes(&table);
    for (size_t i = 0; i < decisions->list.count; i++) {
        cJSON *row = json_row_of_decision(&decisions->list.at[i]);
        char *details = caveat_details(&decisions->list.at[i]);
        json_set(row, "caveat_details", cJSON_CreateString(details));
        table_add_row(&table, row);
        free(details);
        cJSON_Delete(row);
    }
    table_print(&table, FORMAT_CSV, NULL, out);
    table_free(&table);
}

void export_points_csv(const struct decisions *decisions, FILE *out) {
    struct table table = start_csv("device_class gpus backend");
    table_add_keys(&table, "fingerprint current");
    size_t curve_columns = table.columns.count;
    table_add_keys(
        &table, "batch status role stage samples_taken samples_kept mean_ms p50_ms p99_ms "
                "throughput interval.low interval.high device_ms compile_ms memory_bytes "
                "power_w joules_per_item sm_clock_mhz memory_clock_mhz temperature_c throttle "
                "other_processes tflops message_bytes algbw_gb_s busbw_gb_s cost_per_million "
                "discrepancy flags rank host device members message log mode options " TOKEN_KEYS);
    add_other_axes(&table);
    cJSON *curve;
    for (size_t i = 0; (curve = curve_row(decisions, i)); i++) {
        for (cJSON *point = json_get(curve, "points")->child; point; point = point->next) {
            for (size_t j = 0; j < curve_columns; j++)
                table_add_json(&table, json_get(curve, table.columns.at[j].key));
            for (size_t j = 0; j < VARIANT_AXIS_COUNT; j++)
                cJSON_AddItemReferenceToObject(point, variant_axes[j].name,
                                               json_get(curve, variant_axes[j].name));
            table_add_row(&table, point);
        }
        cJSON_Delete(curve);
    }
    table_print(&table, FORMAT_CSV, NULL, out);
    table_free(&table);
}
