#include "coordinator/health/health_view.h"
#include "coordinator/output/rows.h"

static const struct text_table_column columns[] = {
    {"device_class", "class", STYLE_PLAIN, HOIST_IF_ALL},
    {"host", NULL, STYLE_PLAIN, HOIST_NEVER},
    {"rank", NULL, STYLE_PLAIN, HOIST_NEVER},
    {"device", NULL, STYLE_PLAIN, HOIST_NEVER},
    {"slowdown", NULL, STYLE_RATIO, HOIST_NEVER},
    {"verdict", NULL, STYLE_PLAIN, HOIST_NEVER},
    {"cause", NULL, STYLE_PLAIN, HOIST_NEVER},
    {0},
};

static const char *const csv_keys[] = {"device",   "host",    "rank", "device_class",
                                       "slowdown", "verdict", "cause"};

static void add_device(cJSON *rows, const struct device_health *health) {
    cJSON *row = rows_add(rows);
    cJSON_AddStringToObject(row, "device", health->device->device);
    cJSON_AddStringToObject(row, "host", health->device->host);
    cJSON_AddNumberToObject(row, "rank", (double)health->device->rank);
    cJSON_AddStringToObject(row, "device_class", health->device->device_class);
    cJSON_AddNumberToObject(row, "slowdown", health->slowdown);
    cJSON_AddStringToObject(row, "verdict", health_verdict_names[health->verdict]);
    rows_add_text(row, "cause", health->cause);
}

/* The findings come last, where a long list leaves them in sight. */
static void print_table(const struct health *health, FILE *out) {
    cJSON *rows = cJSON_CreateArray();
    for (int findings = 0; findings < 2; findings++)
        for (size_t i = 0; i < health->devices.count; i++)
            if ((health->devices.at[i].verdict != HEALTH_OK) == findings)
                add_device(rows, &health->devices.at[i]);
    rows_print_table("Latency against the other devices of the class", rows, columns, SIZE_MAX,
                     out);
    char *tally = rows_tally(rows, "verdict", health_verdict_names);
    fprintf(out, "\nDevices: %s\n", tally);
    free(tally);
    cJSON_Delete(rows);
}

void health_print(const struct health *health, enum format format, FILE *out) {
    if (format == FORMAT_TABLE) {
        print_table(health, out);
        return;
    }
    cJSON *document = cJSON_CreateObject(), *rows = cJSON_AddArrayToObject(document, "devices");
    for (size_t i = 0; i < health->devices.count; i++)
        add_device(rows, &health->devices.at[i]);
    if (format == FORMAT_JSON)
        rows_print_json(document, out);
    else
        rows_print_csv(rows, csv_keys, COUNT_OF(csv_keys), out);
    cJSON_Delete(document);
}
