/* Writes tables as the sheets of a workbook: numbers as numbers, and users' text as text.
 *
 * Nothing is lost at Excel's limits. A table with too many rows or columns continues on further
 * sheets, and a text too long for a cell is stored in pieces on a sheet of its own. */
#ifndef BATCHSWEEP_OUTPUT_XLSX_H
#define BATCHSWEEP_OUTPUT_XLSX_H

#include "coordinator/output/table.h"

struct xlsx;

/* A bar chart below a table, whose first column names the bars. */
struct xlsx_chart {
    const char *title;
    size_t columns[10]; /* a series for each, up to the first 0 */
    bool stacked;       /* the series are a scale from bad to good, and add up */
};

struct xlsx_sheet {
    const char *name; /* unique, at most 24 characters, and never a user's text */
    const struct xlsx_chart *charts;
    size_t chart_count;
};

/* NULL on failure. */
struct xlsx *xlsx_open(struct error *error);

/* The table's name columns stay in view. Keeps no pointer to the sheet or the table. */
bool xlsx_add(struct xlsx *xlsx, const struct xlsx_sheet *sheet, const struct table *table,
              struct error *error);

/* Replaces the file atomically, unless the path is NULL, and frees the workbook. */
bool xlsx_close(struct xlsx *xlsx, const char *path, struct error *error);

#endif
