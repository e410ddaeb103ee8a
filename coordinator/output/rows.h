/* Former names of table.h and json_row.h, until their last callers are converted. */
#ifndef BATCHSWEEP_OUTPUT_ROWS_H
#define BATCHSWEEP_OUTPUT_ROWS_H

#include "coordinator/output/json_row.h"
#include "coordinator/output/text_table.h"

#define rows_add json_row_append
#define rows_add_identity json_row_identity
#define rows_add_text json_row_text
#define rows_add_nonzero json_row_count
#define rows_tally json_row_tally
#define rows_print_table table_print_rows

static inline void rows_print_json(const cJSON *document, FILE *out) {
    format_print_json(document, out);
    fputc('\n', out);
}

static inline void rows_print_csv(const cJSON *rows, const char *const *paths, size_t count,
                                  FILE *out) {
    struct text keys = {0};
    for (size_t i = 0; i < count; i++)
        text_addf(&keys, "%s%s", i ? " " : "", paths[i]);
    table_print_rows_csv(rows, keys.data, out);
    free(keys.data);
}

#endif
