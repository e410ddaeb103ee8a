#include "coordinator/output/json_row.h"

#include <math.h>

cJSON *json_row_append(cJSON *rows) {
    cJSON *row = cJSON_CreateObject();
    cJSON_AddItemToArray(rows, row);
    return row;
}

void json_row_put(cJSON *row, const char *key, cJSON *value) {
    cJSON_AddItemToObjectCS(row, key, value ? value : cJSON_CreateNull());
}

void json_row_text(cJSON *row, const char *key, const char *text) {
    json_row_put(row, key, text && *text ? cJSON_CreateString(text) : NULL);
}

void json_row_number(cJSON *row, const char *key, double number) {
    json_row_put(row, key, isfinite(number) ? cJSON_CreateNumber(number) : NULL);
}

void json_row_count(cJSON *row, const char *key, int64_t count) {
    json_row_number(row, key, count > 0 ? (double)count : NAN);
}

void json_row_identity(cJSON *row, const struct curve *curve) {
    cJSON *variant = cJSON_Parse(curve->variant);
    char *label = curve_label(curve);
    cJSON_AddStringToObject(row, "model", curve->model);
    cJSON_AddItemToObject(row, "variant", variant ? variant : cJSON_CreateObject());
    cJSON_AddStringToObject(row, "backend", curve->backend);
    cJSON_AddStringToObject(row, "device_class", curve->device_class);
    cJSON_AddNumberToObject(row, "gpus", (double)curve->gpus);
    json_row_text(row, "device", curve->device);
    cJSON_AddStringToObject(row, "label", label);
    free(label);
}

char *json_row_tally(const cJSON *rows, const char *key, const char *const *names) {
    struct text tally = {0};
    for (; *names; names++) {
        size_t count = 0;
        const cJSON *row;
        cJSON_ArrayForEach (row, rows)
            count += text_equal(json_text(row, key, ""), *names);
        if (count)
            text_add_item(&tally, ", ", "%zu %s", count, *names);
    }
    return text_take(&tally);
}
