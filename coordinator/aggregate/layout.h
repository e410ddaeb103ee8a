/* Finds out from the start of a CSV where its header is, and how it spells things. */
#ifndef BATCHSWEEP_AGGREGATE_LAYOUT_H
#define BATCHSWEEP_AGGREGATE_LAYOUT_H

#include "coordinator/aggregate/spelling.h"

struct layout {
    size_t offset, line; /* of the header */
    char delimiter, line_end;
    struct spelling spelling;
};

/* `head` is UTF-8, and `whole` says that it is all of the file. False if no line of it names the
 * model's column. */
bool layout_find(const struct aggregate_options *options, const struct text *head, bool whole,
                 struct layout *layout);

#endif
