/* The output formats, and how one value is written in each. table.h builds on these. */
#ifndef BATCHSWEEP_OUTPUT_FORMAT_H
#define BATCHSWEEP_OUTPUT_FORMAT_H

#include <stdio.h>

#include "common/util/json.h"

enum format {
    FORMAT_TABLE,
    FORMAT_CSV,
    FORMAT_JSON
};

/* How numbers look in text. CSV, JSON and workbooks get them in full. */
enum number_style {
    STYLE_PLAIN,   /* three or four significant digits; whole numbers as they are */
    STYLE_RATIO,   /* 1.25x */
    STYLE_PERCENT, /* 0.125 as 12.5% */
    STYLE_BYTES,   /* 1.5 GiB */
};

/* Reads the value of --format; NULL gives the table. */
bool format_parse(const char *name, enum format *format, struct error *error);

/* A number as text tables show it; "-" for NAN. The caller frees it. */
char *format_number(double number, enum number_style style);

/* The columns that printable text takes up in a terminal. */
size_t format_width(const char *text);

/* Prints one line, with its control characters made harmless. */
void format_print_line(FILE *out, const char *format, ...) PRINTF_LIKE(2);

/* One CSV field: text that no spreadsheet takes for a formula, or a number at full precision. */
void format_print_csv_text(const char *text, FILE *out);
void format_print_csv_number(double number, FILE *out);

/* JSON without a line break, valid whatever bytes its texts hold. The caller frees the text. */
char *format_json(const cJSON *value);
void format_print_json(const cJSON *value, FILE *out); /* and ends the line */

/* Prints the item of a list on its own line and frees it, so that no long list is held whole. */
void format_print_json_item(cJSON *item, size_t index, FILE *out);

#endif
