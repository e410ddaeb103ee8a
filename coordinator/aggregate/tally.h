/* How many rows were read, and why those that do not count were dropped. */
#ifndef BATCHSWEEP_AGGREGATE_TALLY_H
#define BATCHSWEEP_AGGREGATE_TALLY_H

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

struct tally {
    size_t read, dropped[DROP_REASONS];
};

struct drop_words {
    const char *key, *phrase;
};

extern const struct drop_words drop_words[DROP_REASONS];

/* "8 rows read, 4 kept; dropped: 4 ...". The caller frees it. */
char *tally_describe(const struct tally *tally);

#endif
