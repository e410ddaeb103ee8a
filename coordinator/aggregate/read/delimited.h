/* Splits delimited text into records with libcsv, counting lines and bounding sizes.
 *
 * Fields without a quote are cut out with memchr instead: libcsv looks at one byte at a time, and
 * with it alone a large report took as long as a pass of Python's csv.reader. */
#ifndef BATCHSWEEP_AGGREGATE_READ_DELIMITED_H
#define BATCHSWEEP_AGGREGATE_READ_DELIMITED_H

#include <csv.h>

#include "common/util/memory.h"
#include "common/util/text.h"

enum {
    DELIMITED_MAX_FIELD = 16 << 20,
    DELIMITED_MAX_RECORD = 64 << 20,
    DELIMITED_MAX_FIELDS = 50000
};

/* Gets each record's fields, without the spaces around them, and the line on which it starts. They
 * last for the call. An empty line is no record. */
typedef bool delimited_sink(void *context, const char *const *fields, size_t count, size_t line,
                            struct error *error);

struct delimited {
    struct csv_parser parser;
    delimited_sink *sink;
    void *context;
    struct error *error; /* borrowed */
    char line_end;
    bool mid_line; /* the last bytes that were fed did not end their line */
    size_t line, record_line;
    struct text record;
    size_t field_count, field_capacity;
    size_t *starts; /* in the record */
    const char **fields;
};

/* `line` is the number of the first line, and `line_end` the character that counts lines. */
void delimited_start(struct delimited *reader, char delimiter, char line_end, size_t line,
                     delimited_sink *sink, void *context, struct error *error);

/* On failure the error, which names the line, is filled. */
bool delimited_feed(struct delimited *reader, const char *bytes, size_t length);
bool delimited_finish(struct delimited *reader);
void delimited_free(struct delimited *reader);

#endif
