/* Prints a table for people, as CSV or as JSON. Users' text stays text in each. */
#ifndef BATCHSWEEP_OUTPUT_FORMAT_H
#define BATCHSWEEP_OUTPUT_FORMAT_H

#include <stdio.h>

#include "common/util/json.h"
#include "coordinator/output/table.h"

enum format {
    FORMAT_TABLE,
    FORMAT_CSV,
    FORMAT_JSON
};

/* Reads the value of --format; NULL gives the table. */
bool format_parse(const char *name, enum format *format, struct error *error);

/* The JSON is {"KEY": [an object for each row, by the columns' names]}, with null for a blank. */
void format_print(const struct table *table, enum format format, const char *key, FILE *out);

/* A number as the table for people shows it; "-" for NAN. The caller frees it. */
char *format_number(double number, enum number_style style);

/* The columns that printable text takes up in a terminal. */
size_t format_width(const char *text);

/* One row as an object, by the columns' names. The caller owns it. */
cJSON *format_row_json(const struct table *table, size_t row);

/* Prints a value without a line break, as JSON that is valid whatever bytes its texts hold. */
void format_print_json(const cJSON *value, FILE *out);

#endif
