#include "coordinator/aggregate/write/print.h"

#include "coordinator/aggregate/write/summary.h"

enum {
    ALL_BUCKETS = STATISTICS_BUCKETS | STATISTICS_SCRIPT_BUCKETS,
    LINE_WIDTH = 100,
    LONGEST_SHOWN = 100 /* a cell may hold a whole log */
};

static const struct partition *groups_of(const struct aggregation *aggregation) {
    const struct dataset *dataset = aggregation->dataset;
    return aggregation->overall ? &dataset->experiments : &dataset->groups;
}

static void shorten(struct table *table) {
    for (size_t i = 0; i < table->cells.count; i++) {
        struct cell *cell = &table->cells.at[i];
        if (!cell->text || strnlen(cell->text, LONGEST_SHOWN + 1) <= LONGEST_SHOWN)
            continue;
        size_t end = LONGEST_SHOWN - strlen("...");
        while (end && (cell->text[end] & 0xC0) == 0x80)
            end--;
        memcpy(cell->text + end, "...", sizeof "...");
    }
}

/* Frees the table. */
static void show(const char *title, struct table table) {
    puts(title);
    shorten(&table);
    if (table_rows(&table))
        table_print(&table, FORMAT_TABLE, NULL, stdout);
    else
        puts("none");
    putchar('\n');
    table_free(&table);
}

/* A report has dozens of constants, so several go on each line. */
static void show_constants(const struct dataset *dataset) {
    struct table table = summary_constants(dataset);
    shorten(&table);
    size_t used = LINE_WIDTH;
    for (size_t row = 0; row < table_rows(&table); row++) {
        const struct cell *cell = table_cell(&table, row, 1);
        const char *name = table_cell(&table, row, 0)->text;
        char *pair = cell->text ? text_format("%s=%s", name, cell->text)
                                : text_format("%s=%.15g", name, cell->number);
        char *shown = text_printable(pair);
        size_t width = format_width(shown) + 2;
        bool wraps = used + width > LINE_WIDTH;
        printf("%s%s%s", row ? "" : "The same in every row", wraps ? "\n" : "  ", shown);
        used = (wraps ? 0 : used) + width;
        free(shown);
        free(pair);
    }
    if (table_rows(&table))
        puts("\n");
    table_free(&table);
}

static void print_text(const struct aggregation *aggregation, struct table *tables) {
    const struct dataset *dataset = aggregation->dataset;
    const struct partition *groups = groups_of(aggregation);
    show_constants(dataset);
    show("Summary (common: the models that every exporter or backend ran)",
         summary_wide(dataset, groups, aggregation->statistics));
    if (dataset->suite.count && !aggregation->overall)
        show("All suites", summary_wide(dataset, &dataset->experiments, aggregation->statistics));
    if (!dataset_is_load_test(dataset))
        show("Models by speedup", summary_wide(dataset, groups, STATISTICS_BUCKETS));
    for (size_t i = 0; i < SECTION_COUNT; i++) {
        if (!aggregation->requested[i])
            continue;
        char *title = text_format("%s %g", sections[i].title, aggregation->thresholds[i]);
        show(sections[i].column ? title : sections[i].title, tables[i]);
        tables[i] = (struct table){0};
        free(title);
    }
}

static void print_csv(const struct aggregation *aggregation, const struct table *tables) {
    for (size_t i = 0; i < SECTION_COUNT; i++) {
        if (aggregation->requested[i]) {
            table_print(&tables[i], FORMAT_CSV, NULL, stdout);
            return;
        }
    }
    struct table table = summary_wide(aggregation->dataset, groups_of(aggregation),
                                      aggregation->statistics | ALL_BUCKETS);
    table_print(&table, FORMAT_CSV, NULL, stdout);
    table_free(&table);
}

/* Buckets go in an object of their own, without the prefix "script ". */
static void add_statistic(cJSON *object, const struct statistic *statistic, double value) {
    const char *space = strchr(statistic->name, ' ');
    const char *key = statistic->set == STATISTICS_BUCKETS ? "buckets" : "script_buckets";
    if (statistic->set & ALL_BUCKETS)
        object = json_section(object, key);
    cJSON_AddNumberToObject(object, space ? space + 1 : statistic->name, value);
}

static cJSON *groups_json(const struct aggregation *aggregation, const struct partition *parts) {
    struct statistics list =
        summary_statistics(aggregation->dataset, parts, aggregation->statistics | ALL_BUCKETS);
    struct table keys = summary_wide(aggregation->dataset, parts, 0);
    cJSON *groups = cJSON_CreateArray();
    for (size_t i = 0; i < parts->count; i++) {
        cJSON *group = json_append_object(groups);
        cJSON_AddItemToObject(group, "key", table_row_json(&keys, i));
        for (size_t j = 0; j < list.count; j++)
            add_statistic(group, list.at[j].statistic,
                          statistic_value(&list.at[j], partition_part(parts, i)));
    }
    table_free(&keys);
    free(list.at);
    return groups;
}

static void add_constants(const struct dataset *dataset, cJSON *constants) {
    struct table table = summary_constants(dataset);
    for (size_t row = 0; row < table_rows(&table); row++) {
        const struct cell *value = table_cell(&table, row, 1);
        cJSON_AddItemToObject(constants, table_cell(&table, row, 0)->text,
                              value->text ? cJSON_CreateString(value->text)
                                          : cJSON_CreateNumber(value->number));
    }
    table_free(&table);
}

static void print_json(const struct aggregation *aggregation, const struct table *tables) {
    const struct dataset *dataset = aggregation->dataset;
    cJSON *root = cJSON_CreateObject();
    cJSON_AddNumberToObject(root, "rows_read", (double)dataset->counts.read);
    cJSON_AddNumberToObject(root, "rows_kept", (double)dataset->frame.rows.count);
    cJSON *dropped = cJSON_AddObjectToObject(root, "rows_dropped");
    for (size_t i = 0; i < DROP_REASONS; i++)
        if (dataset->counts.dropped[i])
            cJSON_AddNumberToObject(dropped, drop_labels[i].key,
                                    (double)dataset->counts.dropped[i]);
    add_constants(dataset, cJSON_AddObjectToObject(root, "constants"));
    cJSON_AddItemToObject(root, "groups", groups_json(aggregation, groups_of(aggregation)));
    cJSON_AddItemToObject(root, "overall", groups_json(aggregation, &dataset->experiments));
    for (size_t i = 0; i < SECTION_COUNT; i++) {
        cJSON *rows =
            aggregation->requested[i] ? cJSON_AddArrayToObject(root, sections[i].json_key) : NULL;
        for (size_t row = 0; row < table_rows(&tables[i]); row++)
            cJSON_AddItemToArray(rows, table_row_json(&tables[i], row));
    }
    format_print_json(root, stdout);
    cJSON_Delete(root);
}

bool aggregation_print(const struct aggregation *aggregation, enum format format,
                       struct error *error) {
    /* Build every table first, so that an error cannot follow partial output. */
    struct table tables[SECTION_COUNT] = {0};
    bool ok = true;
    for (enum section_id id = 0; ok && id < SECTION_COUNT; id++)
        ok = !aggregation->requested[id] || section_fill(id, aggregation, &tables[id], error);
    if (ok && format == FORMAT_JSON)
        print_json(aggregation, tables);
    else if (ok && format == FORMAT_CSV)
        print_csv(aggregation, tables);
    else if (ok)
        print_text(aggregation, tables);
    for (size_t i = 0; i < SECTION_COUNT; i++)
        table_free(&tables[i]);
    return ok;
}
