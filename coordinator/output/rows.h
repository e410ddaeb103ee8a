/* What the printers of fleet.h share. Each builds its JSON, and takes its tables from that. */
#ifndef BATCHSWEEP_OUTPUT_ROWS_H
#define BATCHSWEEP_OUTPUT_ROWS_H

#include "common/records/records.h"
#include "coordinator/output/text_table.h"

/* Appends an object to the array, which owns it. */
cJSON *rows_add(cJSON *rows);

/* Adds the curve's identity, and for people its `label`. */
void rows_add_identity(cJSON *row, const struct curve *curve);

/* An empty text, and a number that is 0, become null. */
void rows_add_text(cJSON *row, const char *key, const char *text);
void rows_add_nonzero(cJSON *row, const char *key, int64_t number);

void rows_print_json(const cJSON *document, FILE *out);

/* Prints the first `limit` rows under a title, without the columns that are blank. */
void rows_print_table(const char *title, const cJSON *rows, const struct text_table_column *columns,
                      size_t limit, FILE *out);

/* The CSV's columns are named by their paths. */
void rows_print_csv(const cJSON *rows, const char *const *paths, size_t count, FILE *out);

/* "3 ok, 1 slow" for the rows' values of the key, in the names' order. The caller frees it. */
char *rows_tally(const cJSON *rows, const char *key, const char *const *names);

#endif
