/* Prints a table for people, as CSV or as JSON. Users' text stays text in each. */
#ifndef BATCHSWEEP_RENDER_FORMAT_H
#define BATCHSWEEP_RENDER_FORMAT_H

#include <stdio.h>

#include "common/table.h"

enum format {
    FORMAT_TABLE,
    FORMAT_CSV,
    FORMAT_JSON
};

/* Reads the value of --format; NULL gives the table. */
bool format_parse(const char *name, enum format *format, struct error *error);

/* The JSON is {"KEY": [an object for each row, by the columns' names]}, with null for a blank. */
void format_print(const struct table *table, enum format format, const char *key, FILE *out);

#endif
