/* What `aggregate` prints, in each format. */
#include "coordinator/aggregate/write/sections.h"
#include "coordinator/aggregate/write/summary.h"

enum {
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

/* Empties the table. */
static void show(const char *title, struct table *table) {
    printf("%s\n", title);
    shorten(table);
    if (table_rows(table))
        format_print(table, FORMAT_TABLE, NULL, stdout);
    else
        puts("none");
    putchar('\n');
    table_free(table);
}

/* A report has dozens, so they share lines. */
static void show_constants(const struct dataset *dataset) {
    struct table table = {0};
    summary_constants(dataset, &table);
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

static void show_summary(const struct aggregation *aggregation) {
    const struct dataset *dataset = aggregation->dataset;
    const struct partition *groups = groups_of(aggregation);
    struct table table = {0};
    show_constants(dataset);
    summary_wide(dataset, groups, aggregation->statistics, &table);
    show("Summary (common: the models that every exporter or backend ran)", &table);
    if (dataset->suite.count && groups != &dataset->experiments) {
        summary_wide(dataset, &dataset->experiments, aggregation->statistics, &table);
        show("All suites", &table);
    }
    summary_wide(dataset, groups, STATISTICS_BUCKETS, &table);
    show("Models by speedup", &table);
}

static void print_tables(const struct aggregation *aggregation, struct table *tables) {
    show_summary(aggregation);
    for (size_t i = 0; section_at(i); i++) {
        const struct section *section = section_at(i);
        if (!tables[i].columns.count)
            continue;
        double threshold = aggregation->requests[i].threshold;
        char *title = section->column ? text_format("%s%g", section->title, threshold)
                                      : text_copy(section->title);
        show(title, &tables[i]);
        free(title);
    }
}

static void print_csv(const struct aggregation *aggregation, const struct table *tables) {
    for (size_t i = 0; section_at(i); i++) {
        if (tables[i].columns.count) {
            format_print(&tables[i], FORMAT_CSV, NULL, stdout);
            return;
        }
    }
    struct table table = {0};
    summary_wide(aggregation->dataset, groups_of(aggregation),
                 aggregation->statistics | STATISTICS_BUCKETS | STATISTICS_SCRIPT_BUCKETS, &table);
    format_print(&table, FORMAT_CSV, NULL, stdout);
    table_free(&table);
}

static void move_members(cJSON *from, size_t count, cJSON *to) {
    for (size_t i = 0; i < count; i++)
        cJSON_AddItemToArray(to, cJSON_DetachItemFromArray(from, 0)); /* it keeps its name */
}

static void add_buckets(const struct dataset *dataset, const struct partition *parts,
                        enum statistic_set set, const char *key, cJSON *groups) {
    struct table table = {0};
    summary_wide(dataset, parts, set, &table);
    size_t row = 0, named = parts->columns.count;
    for (cJSON *group = groups->child; group && table.columns.count > named; group = group->next) {
        cJSON *buckets = cJSON_AddObjectToObject(group, key);
        for (size_t i = named; i < table.columns.count; i++) {
            const char *name = table.columns.at[i].name, *space = strchr(name, ' ');
            cJSON_AddNumberToObject(buckets, space ? space + 1 : name,
                                    table_cell(&table, row, i)->number);
        }
        row++;
    }
    table_free(&table);
}

static cJSON *groups_json(const struct aggregation *aggregation, const struct partition *parts) {
    struct table table = {0};
    summary_wide(aggregation->dataset, parts, aggregation->statistics, &table);
    cJSON *groups = cJSON_CreateArray();
    for (size_t row = 0; row < table_rows(&table); row++) {
        cJSON *cells = format_row_json(&table, row), *group = cJSON_CreateObject();
        move_members(cells, parts->columns.count, cJSON_AddObjectToObject(group, "key"));
        move_members(cells, table.columns.count - parts->columns.count, group);
        cJSON_Delete(cells);
        cJSON_AddItemToArray(groups, group);
    }
    table_free(&table);
    add_buckets(aggregation->dataset, parts, STATISTICS_BUCKETS, "buckets", groups);
    add_buckets(aggregation->dataset, parts, STATISTICS_SCRIPT_BUCKETS, "script_buckets", groups);
    return groups;
}

static void add_constants(const struct dataset *dataset, cJSON *root) {
    struct table table = {0};
    summary_constants(dataset, &table);
    cJSON *constants = cJSON_AddObjectToObject(root, "constants");
    for (size_t row = 0; row < table_rows(&table); row++) {
        const char *name = table_cell(&table, row, 0)->text;
        const struct cell *value = table_cell(&table, row, 1);
        if (value->text)
            cJSON_AddStringToObject(constants, name, value->text);
        else
            cJSON_AddNumberToObject(constants, name, value->number);
    }
    table_free(&table);
}

static void print_json(const struct aggregation *aggregation, const struct table *tables) {
    const struct dataset *dataset = aggregation->dataset;
    cJSON *root = cJSON_CreateObject();
    cJSON_AddNumberToObject(root, "rows_read", (double)dataset->row_counts.read);
    cJSON_AddNumberToObject(root, "rows_kept", (double)dataset->frame.rows.count);
    cJSON *dropped = cJSON_AddObjectToObject(root, "rows_dropped");
    for (size_t i = 0; i < DROP_REASONS; i++)
        if (dataset->row_counts.dropped[i])
            cJSON_AddNumberToObject(dropped, drop_labels[i].key,
                                    (double)dataset->row_counts.dropped[i]);
    add_constants(dataset, root);
    cJSON_AddItemToObject(root, "groups", groups_json(aggregation, groups_of(aggregation)));
    cJSON_AddItemToObject(root, "overall", groups_json(aggregation, &dataset->experiments));
    for (size_t i = 0; section_at(i); i++) {
        cJSON *rows =
            tables[i].columns.count ? cJSON_AddArrayToObject(root, section_at(i)->key) : NULL;
        for (size_t row = 0; row < table_rows(&tables[i]); row++)
            cJSON_AddItemToArray(rows, format_row_json(&tables[i], row));
    }
    format_print_json(root, stdout);
    putchar('\n');
    cJSON_Delete(root);
}

bool aggregate_print(const struct aggregation *aggregation, enum format format,
                     struct error *error) {
    /* All are built first, so that an error follows no half of an answer. */
    struct table tables[SECTION_COUNT] = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < SECTION_COUNT; i++) {
        const struct section *section = section_at(i);
        size_t name_columns;
        ok = !aggregation->requests[i].printed ||
             section->fill(section, aggregation, &tables[i], &name_columns, error);
    }
    if (ok && format == FORMAT_JSON)
        print_json(aggregation, tables);
    else if (ok && format == FORMAT_CSV)
        print_csv(aggregation, tables);
    else if (ok)
        print_tables(aggregation, tables);
    for (size_t i = 0; i < SECTION_COUNT; i++)
        table_free(&tables[i]);
    return ok;
}
