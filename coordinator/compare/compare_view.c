#include "coordinator/compare/compare_view.h"
#include "coordinator/output/rows.h"

static const struct text_table_column change_columns[] = {
    {"label", "curve", STYLE_PLAIN, HOIST_NEVER},
    {"device_class", "class", STYLE_PLAIN, HOIST_IF_ALL},
    {"device", NULL, STYLE_PLAIN, HOIST_NEVER},
    {"batch", NULL, STYLE_PLAIN, HOIST_NEVER},
    {"base_throughput", "base", STYLE_PLAIN, HOIST_NEVER},
    {"new_throughput", "new", STYLE_PLAIN, HOIST_NEVER},
    {"speedup", NULL, STYLE_RATIO, HOIST_NEVER},
    {"noise", NULL, STYLE_PERCENT, HOIST_NEVER},
    {"verdict", NULL, STYLE_PLAIN, HOIST_NEVER},
    {"note", NULL, STYLE_PLAIN, HOIST_NEVER},
    {0},
};

static const struct text_table_column difference_columns[] = {
    {"device_class", "class", STYLE_PLAIN, HOIST_IF_ALL},
    {"what", NULL, STYLE_PLAIN, HOIST_NEVER},
    {"base", NULL, STYLE_PLAIN, HOIST_NEVER},
    {"new", NULL, STYLE_PLAIN, HOIST_NEVER},
    {0},
};

static const char *const csv_keys[] = {
    "model",           "label",          "backend", "device_class", "gpus",    "device", "batch",
    "base_throughput", "new_throughput", "speedup", "noise",        "verdict", "note"};

static void add_change(cJSON *rows, const struct change *change) {
    cJSON *row = rows_add(rows);
    rows_add_identity(row, compare_subject(change));
    rows_add_nonzero(row, "batch", change->batch);
    cJSON_AddNumberToObject(row, "base_throughput", change->throughputs[SIDE_BASE]);
    cJSON_AddNumberToObject(row, "new_throughput", change->throughputs[SIDE_NEW]);
    cJSON_AddNumberToObject(row, "speedup", change->speedup);
    cJSON_AddNumberToObject(row, "noise", change->noise);
    cJSON_AddStringToObject(row, "verdict", compare_verdict_names[change->verdict]);
    rows_add_text(row, "note", change->note.data);
}

static void add_difference(cJSON *rows, const struct difference *difference) {
    cJSON *row = rows_add(rows);
    rows_add_text(row, "device_class", difference->device_class);
    cJSON_AddStringToObject(row, "what", difference->what);
    rows_add_text(row, "base", difference->values[SIDE_BASE]);
    rows_add_text(row, "new", difference->values[SIDE_NEW]);
}

static void print_tables(const cJSON *changes, const cJSON *differences, FILE *out) {
    rows_print_table("Items per second at the baseline's recommended batch", changes,
                     change_columns, SIZE_MAX, out);
    rows_print_table("What differs", differences, difference_columns, SIZE_MAX, out);
    char *tally = rows_tally(changes, "verdict", compare_verdict_names);
    fprintf(out, "\nCurves: %s\n", tally);
    free(tally);
}

void compare_print(const struct comparison *comparison, enum format format, FILE *out) {
    cJSON *document = cJSON_CreateObject();
    cJSON *changes = cJSON_AddArrayToObject(document, "changes");
    cJSON *differences = cJSON_AddArrayToObject(document, "differences");
    /* For people the findings come last, where a long list leaves them in sight. */
    for (int last = 0; last < 2; last++) {
        for (size_t i = 0; i < comparison->changes.count; i++) {
            const struct change *change = &comparison->changes.at[i];
            if ((format == FORMAT_TABLE && compare_is_finding(change->verdict)) == last)
                add_change(changes, change);
        }
    }
    for (size_t i = 0; i < comparison->differences.count; i++)
        add_difference(differences, &comparison->differences.at[i]);
    if (format == FORMAT_JSON)
        rows_print_json(document, out);
    else if (format == FORMAT_CSV)
        rows_print_csv(changes, csv_keys, COUNT_OF(csv_keys), out);
    else
        print_tables(changes, differences, out);
    cJSON_Delete(document);
}
