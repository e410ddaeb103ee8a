/* Finds the frame's column for each name in a file's header, adding those that are new. */
#ifndef BATCHSWEEP_AGGREGATE_READ_HEADER_H
#define BATCHSWEEP_AGGREGATE_READ_HEADER_H

#include "coordinator/aggregate/read/frame.h"

/* Appends a column for each name. Two of one name are an error if the figures depend on it. */
bool header_bind(struct frame *frame, const struct aggregate_options *options,
                 const char *const *names, size_t count, struct frame_columns *columns,
                 struct error *error);

#endif
