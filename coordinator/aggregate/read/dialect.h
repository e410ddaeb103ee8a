/* Detects the dialect of a CSV from its start: the header, delimiter and cell formats. */
#ifndef BATCHSWEEP_AGGREGATE_READ_DIALECT_H
#define BATCHSWEEP_AGGREGATE_READ_DIALECT_H

#include "coordinator/aggregate/read/normalize.h"

struct dialect {
    size_t offset, line; /* of the header */
    char delimiter, line_end;
    struct cell_format format;
};

/* `whole` says that `head` is the entire file. False if no line names the model's column. */
bool dialect_detect(const struct aggregate_options *options, const struct text *head, bool whole,
                    struct dialect *dialect);

#endif
