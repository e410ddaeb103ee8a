/* Splits delimited text into records with libcsv, counting lines and limiting sizes. */
#ifndef BATCHSWEEP_INPUT_DELIMITED_H
#define BATCHSWEEP_INPUT_DELIMITED_H

#include <csv.h>

#include "common/util/memory.h"
#include "common/util/text.h"

/* Receives a record's trimmed fields, which are valid during the call, and its first line's number.
 * Empty lines are skipped. */
typedef bool delimited_sink(void *context, const char *const *fields, size_t count, size_t line,
                            struct error *error);

/* Set the members up to `line`, zero the rest, and call delimited_start. Pointers are borrowed. */
struct delimited {
    delimited_sink *sink;
    void *context;
    struct error *error;
    char line_end; /* the character that counts lines */
    size_t line, record_line, field_count;
    bool too_wide; /* it failed because a record has too many fields */
    struct csv_parser parser;
    struct text record; /* the fields so far, each ending in a NUL */
    VEC(const char *) fields;
};

void delimited_start(struct delimited *reader, char delimiter);

/* On failure these fill the error, which names the line. */
bool delimited_feed(struct delimited *reader, const char *bytes, size_t length);
bool delimited_finish(struct delimited *reader);
void delimited_free(struct delimited *reader);

#endif
