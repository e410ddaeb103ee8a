/* Finds out from the start of a CSV where its header is, and how it spells things. */
#ifndef BATCHSWEEP_AGGREGATE_READ_DIALECT_H
#define BATCHSWEEP_AGGREGATE_READ_DIALECT_H

#include "coordinator/aggregate/read/normalize.h"

struct dialect {
    size_t offset, line; /* of the header */
    char delimiter, line_end;
    struct cell_format format;
};

/* `head` is UTF-8, and `whole` says that it is all of the file. False if no line of it names the
 * model's column. */
bool dialect_detect(const struct aggregate_options *options, const struct text *head, bool whole,
                    struct dialect *dialect);

#endif
