/* Builds the objects of a command's JSON output, from which table_add_row also takes cells. */
#ifndef BATCHSWEEP_OUTPUT_JSON_ROW_H
#define BATCHSWEEP_OUTPUT_JSON_ROW_H

#include "common/records/records.h"
#include "common/util/json.h"

/* Appends an empty row to the array, which owns it. */
cJSON *json_row_append(cJSON *rows);

/* Each adds a key, which is not copied. The row takes over a cJSON value. These become null: NULL,
 * an empty text, a number that is not finite, and a count that is not positive. */
void json_row_put(cJSON *row, const char *key, cJSON *value);
void json_row_text(cJSON *row, const char *key, const char *text);
void json_row_number(cJSON *row, const char *key, double number);
void json_row_count(cJSON *row, const char *key, int64_t count);

/* Adds the keys that identify a curve, and its `label`. */
void json_row_identity(cJSON *row, const struct curve *curve);

/* "3 ok, 1 slow": how many rows have each of the names, which end in NULL. The caller frees it. */
char *json_row_tally(const cJSON *rows, const char *key, const char *const *names);

#endif
