#include "coordinator/health/health_view.h"

#include "coordinator/output/json_row.h"
#include "coordinator/output/table.h"

static const struct column text_columns[] = {
    {"device_class", "class", .in_title = TITLE_IF_SAME},
    {.key = "host"},
    {.key = "rank"},
    {.key = "device"},
    {"slowdown", .style = STYLE_RATIO},
    {.key = "verdict"},
    {.key = "cause"},
    {0},
};

static void add_device(cJSON *rows, const struct device_health *health) {
    cJSON *row = json_append_object(rows);
    cJSON_AddStringToObject(row, "device", health->device->device);
    cJSON_AddStringToObject(row, "host", health->device->host);
    json_row_number(row, "rank", (double)health->device->rank);
    cJSON_AddStringToObject(row, "device_class", health->device->device_class);
    json_row_number(row, "slowdown", health->slowdown);
    json_row_text(row, "verdict", health_verdict_names[health->verdict]);
    json_row_text(row, "cause", health->cause);
}

void health_print(const struct health *health, enum format format, FILE *out) {
    cJSON *document = cJSON_CreateObject(), *rows = cJSON_AddArrayToObject(document, "devices");
    /* As text, the devices that are not ok come last, so that they do not scroll out of sight. */
    for (int last = 0; last < 2; last++)
        for (size_t i = 0; i < health->devices.count; i++)
            if ((format == FORMAT_TABLE && health->devices.at[i].verdict != HEALTH_OK) == last)
                add_device(rows, &health->devices.at[i]);
    if (format == FORMAT_JSON) {
        format_print_json(document, out);
    } else if (format == FORMAT_CSV) {
        table_print_rows_csv(rows, "device host rank device_class slowdown verdict cause", out);
    } else {
        table_print_rows("Latency against the other devices of the class", rows, text_columns,
                         SIZE_MAX, out);
        json_row_print_tally("Devices", rows, health_verdict_names, out);
    }
    cJSON_Delete(document);
}

cJSON *health_device_rows(const struct results *results) {
    struct health health = {0};
    health_assess(results, NULL, &health);
    cJSON *rows = cJSON_CreateArray();
    for (size_t i = 0; i < health.devices.count; i++) {
        const struct device_health *device = &health.devices.at[i];
        cJSON *row = record_to_json(&device_type, device->device);
        cJSON_AddStringToObject(row, "verdict", health_verdict_names[device->verdict]);
        cJSON_AddNumberToObject(row, "slowdown", device->slowdown);
        cJSON_AddStringToObject(row, "cause", device->cause);
        cJSON_AddItemToArray(rows, row);
    }
    health_free(&health);
    return rows;
}
