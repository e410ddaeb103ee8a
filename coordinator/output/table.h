/* The table that every command shows its results in. It is printed as text, CSV or JSON here, and
 * written to a workbook by xlsx.h. No format lets a user's text act as markup or as a formula.
 *
 * Start from {0}, add the columns, then add the cells from left to right and row by row:
 *
 *     static const struct column columns[] = {
 *         {.key = "host"}, {"slowdown", "vs peers", .style = STYLE_RATIO}, {0}};
 *     struct table table = {0};
 *     table_add_columns(&table, columns);
 *     table_add_text(&table, "node07");
 *     table_add_number(&table, 1.25);
 *     table_print(&table, format, "devices", stdout);
 *     table_free(&table);
 *
 * A command whose JSON is nested builds that first (json_row.h), and fills its tables from it with
 * table_add_row, so that each value is computed in one place. A table copies every text. */
#ifndef BATCHSWEEP_OUTPUT_TABLE_H
#define BATCHSWEEP_OUTPUT_TABLE_H

#include "common/util/memory.h"
#include "coordinator/output/format.h"

/* When table_print_titled states a column's one value in the title, and leaves the column out. */
enum in_title {
    TITLE_NEVER,
    TITLE_IF_SAME,
    TITLE_IF_SAME_OR_BLANK
};

struct column {
    const char *key;  /* in a JSON row: "key", "key.inner", or "key.low" and "key.high" of a pair */
    const char *name; /* the heading; NULL gives the key, with "_" for its dot */
    enum number_style style;
    enum in_title in_title;
};

/* Text if text is not NULL, else a number, or blank if that is NAN. */
struct cell {
    char *text;
    double number;
};

struct table {
    VEC(struct column) columns;
    VEC(struct cell) cells;
    size_t name_columns;  /* how many leading columns identify a row; may stay 0 */
    struct strings texts; /* holds the columns' keys and names */
};

/* These add a list that ends in {0}; the columns of space-separated keys; one without a key. */
void table_add_columns(struct table *table, const struct column *columns);
void table_add_keys(struct table *table, const char *keys);
void table_add_column(struct table *table, const char *name, enum number_style style);

/* Each adds one cell. A JSON list is joined by commas, and null or NULL is blank. */
void table_add_text(struct table *table, const char *text);
void table_add_textf(struct table *table, const char *format, ...) PRINTF_LIKE(2);
void table_add_number(struct table *table, double number);
void table_add_json(struct table *table, const cJSON *value);

/* Adds cells from a JSON row, until the table's row is full or a column has no key. */
void table_add_row(struct table *table, const cJSON *row);

void table_free(struct table *table);

/* Prints every column. The JSON is {"JSON_KEY": [an object for each row]}. */
void table_print(const struct table *table, enum format format, const char *json_key, FILE *out);

/* Prints an empty line, the title and the table as text, or nothing if it has no rows. Blank
 * columns are left out. If name_columns is set, the columns that do not fit a terminal follow in a
 * further block, which repeats the name columns. */
void table_print_titled(const struct table *table, FILE *out, const char *title, ...)
    PRINTF_LIKE(3);

/* Shortcuts that print an array of JSON rows: the first `limit` as titled text, or all as CSV. */
void table_print_rows(const char *title, const cJSON *rows, const struct column *columns,
                      size_t limit, FILE *out);
void table_print_rows_csv(const cJSON *rows, const char *keys, FILE *out);

/* One row as an object, by the columns' names, with null for a blank. The caller owns it. */
cJSON *table_row_json(const struct table *table, size_t row);

static inline size_t table_rows(const struct table *table) {
    return table->columns.count ? table->cells.count / table->columns.count : 0;
}

static inline const struct cell *table_cell(const struct table *table, size_t row, size_t column) {
    return &table->cells.at[row * table->columns.count + column];
}

#endif
