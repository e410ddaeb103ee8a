/* Puts a frame's cells into tables: numbers as numbers, and all else as text. */
#ifndef BATCHSWEEP_AGGREGATE_WRITE_CELLS_H
#define BATCHSWEEP_AGGREGATE_WRITE_CELLS_H

#include "coordinator/aggregate/read/frame.h"
#include "coordinator/output/table.h"

/* A blank in a column that names a model or an experiment is the value "-". */
void cells_add_text(struct table *table, const struct column_info *info, const char *text);
void cells_add(struct table *table, const struct frame_column *column, size_t row);

/* A column of the table for each of the frame's, and a row's cells for them. */
void cells_add_names(struct table *table, const struct frame_columns *columns);
void cells_add_row(struct table *table, const struct frame_columns *columns, size_t row);

enum number_style cells_style(const char *column_name);

/* The row's values in one text, as in "cuda, dynamic=1, inductor". The caller frees it. */
char *cells_label(const struct frame_columns *columns, size_t row);

/* Refuses a table that is too large to build. */
bool cells_check_size(size_t rows, size_t columns, const char *cure, struct error *error);

#endif
