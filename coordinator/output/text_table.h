/* Tables made from JSON objects, and their printing within the width of a terminal. */
#ifndef BATCHSWEEP_OUTPUT_TEXT_TABLE_H
#define BATCHSWEEP_OUTPUT_TEXT_TABLE_H

#include "coordinator/output/format.h"

enum {
    TEXT_TABLE_WIDTH = 120
};

/* When a column's one value is said once, above the table. */
enum hoist {
    HOIST_NEVER,
    HOIST_IF_ALL,  /* every row has it */
    HOIST_IF_ALIKE /* every row has it or is blank */
};

/* A list of these ends in one without a path. */
struct text_table_column {
    const char *path;    /* a key; "key.key" within an object; "key.low" or "key.high" of a pair */
    const char *heading; /* NULL for the path, with "_" for its dot */
    enum number_style style;
    enum hoist hoist;
};

void text_table_add_columns(struct table *table, const struct text_table_column *columns);

/* Adds a cell for each column: a list is joined by commas, and what is absent is blank. */
void text_table_add_cells(struct table *table, const struct text_table_column *columns,
                          const cJSON *object);

/* Prints an empty line, the title and the table, unless it has no rows. Blank columns are left out,
 * and those that do not fit follow in a further table, which repeats the first `key_columns`.
 * `columns` describes the table's leading columns. */
void text_table_print(const char *title, const struct table *table,
                      const struct text_table_column *columns, size_t key_columns, FILE *out);

/* Prints one line, made safe for a terminal. */
void text_table_print_line(FILE *out, const char *format, ...) PRINTF_LIKE(2);

#endif
