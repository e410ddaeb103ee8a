/* A table of typed cells, which analyses fill and renderers print. It owns copies of its texts. */
#ifndef BATCHSWEEP_OUTPUT_TABLE_H
#define BATCHSWEEP_OUTPUT_TABLE_H

#include "common/util/memory.h"
#include "common/util/text.h"

/* How a column's numbers look to people. CSV, JSON and workbooks get them in full. */
enum number_style {
    STYLE_PLAIN,   /* three or four significant digits; whole numbers as they are */
    STYLE_RATIO,   /* 1.25x */
    STYLE_PERCENT, /* 0.125 as 12.5% */
    STYLE_BYTES,   /* 1.5 GiB */
};

struct column {
    char *name;
    enum number_style style;
};

/* Text if text is not NULL, else a number, or blank if that is NAN. */
struct cell {
    char *text;
    double number;
};

/* Start from {0}; add the columns, then the cells row by row. */
struct table {
    VEC(struct column) columns;
    VEC(struct cell) cells;
};

void table_add_column(struct table *table, const char *name, enum number_style style);
void table_add_text(struct table *table, const char *text);
void table_add_textf(struct table *table, const char *format, ...) PRINTF_LIKE(2);
void table_add_number(struct table *table, double number);
void table_free(struct table *table);

static inline size_t table_rows(const struct table *table) {
    return table->columns.count ? table->cells.count / table->columns.count : 0;
}

static inline const struct cell *table_cell(const struct table *table, size_t row, size_t column) {
    return &table->cells.at[row * table->columns.count + column];
}

#endif
