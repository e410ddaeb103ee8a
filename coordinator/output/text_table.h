/* Former names of table.h, until their last callers are converted. */
#ifndef BATCHSWEEP_OUTPUT_TEXT_TABLE_H
#define BATCHSWEEP_OUTPUT_TEXT_TABLE_H

#include "coordinator/output/table.h"

#define text_table_column column
#define HOIST_NEVER TITLE_NEVER
#define HOIST_IF_ALL TITLE_IF_SAME
#define HOIST_IF_ALIKE TITLE_IF_SAME_OR_BLANK
#define text_table_add_columns table_add_columns
#define text_table_print_line format_print_line

static inline void text_table_print(const char *title, const struct table *table,
                                    const struct column *columns, size_t key_columns, FILE *out) {
    (void)columns;
    struct table named = *table;
    named.name_columns = key_columns;
    table_print_titled(&named, out, "%s", title);
}

#endif
