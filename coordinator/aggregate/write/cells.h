/* Copies a frame's cells into tables, as numbers where possible and otherwise as text. */
#ifndef BATCHSWEEP_AGGREGATE_WRITE_CELLS_H
#define BATCHSWEEP_AGGREGATE_WRITE_CELLS_H

#include "coordinator/aggregate/read/frame.h"
#include "coordinator/output/table.h"

/* A blank in a model or key column becomes "-". */
void cells_add_text(struct table *table, const struct column_info *info, const char *text);
void cells_add(struct table *table, const struct frame_column *column, size_t row);

/* Add a table column for each frame column, and one row's cells in those columns. */
void cells_add_names(struct table *table, const struct frame_columns *columns);
void cells_add_row(struct table *table, const struct frame_columns *columns, size_t row);

enum number_style cells_style(const char *column_name);

/* The row's values in one text, as in "cuda, dynamic=1, inductor". The caller frees it. */
char *cells_label(const struct frame_columns *columns, size_t row);

/* Refuses a table that is too large to build. */
bool cells_check_size(size_t rows, size_t columns, const char *advice, struct error *error);

#endif
