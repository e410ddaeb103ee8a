/* Builds the objects of a command's JSON output, from which table_add_row also takes cells. */
#ifndef BATCHSWEEP_OUTPUT_JSON_ROW_H
#define BATCHSWEEP_OUTPUT_JSON_ROW_H

#include <stdio.h>

#include "common/records/records.h"
#include "common/util/json.h"

/* Each adds a key, which is not copied. The row takes over a cJSON value. These become null: NULL,
 * an empty text, a number that is not finite, and a count that is not positive. */
void json_row_put(cJSON *row, const char *key, cJSON *value);
void json_row_text(cJSON *row, const char *key, const char *text);
void json_row_number(cJSON *row, const char *key, double number);
void json_row_count(cJSON *row, const char *key, int64_t count);

/* Adds the keys that identify a curve, and its `label`. */
void json_row_identity(cJSON *row, const struct curve *curve);

/* Prints "HEADING: 3 ok, 1 slow", by the rows' `verdict`. The names end in NULL. */
void json_row_print_tally(const char *heading, const cJSON *rows, const char *const *names,
                          FILE *out);

#endif
