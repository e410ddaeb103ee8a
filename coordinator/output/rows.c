#include "coordinator/output/rows.h"

#include <math.h>

cJSON *rows_add(cJSON *rows) {
    cJSON *row = cJSON_CreateObject();
    cJSON_AddItemToArray(rows, row);
    return row;
}

void rows_add_text(cJSON *row, const char *key, const char *text) {
    cJSON_AddItemToObject(row, key, text && *text ? cJSON_CreateString(text) : cJSON_CreateNull());
}

void rows_add_nonzero(cJSON *row, const char *key, int64_t number) {
    cJSON_AddNumberToObject(row, key, number ? (double)number : NAN);
}

void rows_add_identity(cJSON *row, const struct curve *curve) {
    cJSON *variant = cJSON_Parse(curve->variant);
    char *label = curve_label(curve);
    cJSON_AddStringToObject(row, "model", curve->model);
    cJSON_AddItemToObject(row, "variant", variant ? variant : cJSON_CreateObject());
    cJSON_AddStringToObject(row, "backend", curve->backend);
    cJSON_AddStringToObject(row, "device_class", curve->device_class);
    cJSON_AddNumberToObject(row, "gpus", (double)curve->gpus);
    rows_add_text(row, "device", curve->device);
    cJSON_AddStringToObject(row, "label", label);
    free(label);
}

void rows_print_json(const cJSON *document, FILE *out) {
    format_print_json(document, out);
    fputc('\n', out);
}

static struct table table_of(const cJSON *rows, const struct text_table_column *columns,
                             size_t limit) {
    struct table table = {0};
    text_table_add_columns(&table, columns);
    for (const cJSON *row = rows->child; row && limit; row = row->next, limit--)
        text_table_add_cells(&table, columns, row);
    return table;
}

void rows_print_table(const char *title, const cJSON *rows, const struct text_table_column *columns,
                      size_t limit, FILE *out) {
    struct table table = table_of(rows, columns, limit);
    /* With every column a key, a long row stays on its line. */
    text_table_print(title, &table, columns, table.columns.count, out);
    size_t count = (size_t)cJSON_GetArraySize(rows);
    if (count > limit)
        text_table_print_line(out, "and %zu more; --format json lists all", count - limit);
    table_free(&table);
}

void rows_print_csv(const cJSON *rows, const char *const *paths, size_t count, FILE *out) {
    struct text_table_column *columns = memory_new(count + 1, sizeof *columns);
    for (size_t i = 0; i < count; i++)
        columns[i].path = paths[i];
    struct table table = table_of(rows, columns, SIZE_MAX);
    format_print(&table, FORMAT_CSV, NULL, out);
    table_free(&table);
    free(columns);
}

char *rows_tally(const cJSON *rows, const char *key, const char *const *names) {
    struct text tally = {0};
    for (; *names; names++) {
        size_t count = 0;
        const cJSON *row;
        cJSON_ArrayForEach (row, rows)
            count += text_equal(json_text(row, key, ""), *names);
        if (count)
            text_addf(&tally, "%s%zu %s", tally.length ? ", " : "", count, *names);
    }
    return text_take(&tally);
}
