/* Finds the frame's column for each name in a file's header, adding those that are new. */
#ifndef BATCHSWEEP_AGGREGATE_READ_HEADER_H
#define BATCHSWEEP_AGGREGATE_READ_HEADER_H

#include "coordinator/aggregate/read/frame.h"

/* Appends a column for each name. A repeated name is an error if the summary needs the column. */
bool header_bind(struct frame *frame, const struct aggregate_options *options,
                 const char *const *names, size_t count, struct frame_columns *columns,
                 struct error *error);

#endif
