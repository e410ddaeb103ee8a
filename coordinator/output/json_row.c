#include "coordinator/output/json_row.h"

#include <math.h>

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

void json_row_print_tally(const char *heading, const cJSON *rows, const char *const *names,
                          FILE *out) {
    struct text tally = {0};
    for (; *names; names++) {
        size_t count = 0;
        const cJSON *row;
        cJSON_ArrayForEach (row, rows)
            count += text_equal(json_text(row, "verdict", ""), *names);
        if (count)
            text_add_item(&tally, ", ", "%zu %s", count, *names);
    }
    fprintf(out, "\n%s: %s\n", heading, tally.length ? tally.data : "");
    free(tally.data);
}
