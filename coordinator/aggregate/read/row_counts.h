/* How many rows were read, and why those that do not count were dropped. */
#ifndef BATCHSWEEP_AGGREGATE_READ_ROW_COUNTS_H
#define BATCHSWEEP_AGGREGATE_READ_ROW_COUNTS_H

#include <stddef.h>

enum drop_reason {
    DROP_HEADER,
    DROP_NOTE,
    DROP_BLANK_MODEL,
    DROP_STEP,
    DROP_FILTER,
    DROP_DUPLICATE,
    DROP_OLDER,
    DROP_REASONS
};

struct row_counts {
    size_t read, dropped[DROP_REASONS];
};

struct drop_label {
    const char *key, *phrase;
};

extern const struct drop_label drop_labels[DROP_REASONS];

/* "8 rows read, 4 kept; dropped: 4 ...". The caller frees it. */
char *row_counts_describe(const struct row_counts *row_counts);

#endif
