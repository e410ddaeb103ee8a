/* Writes the CSV files of `aggregate`, and tells them from the user's own when a rerun is about to
 * replace one. */
#ifndef BATCHSWEEP_AGGREGATE_CSV_OUTPUT_H
#define BATCHSWEEP_AGGREGATE_CSV_OUTPUT_H

#include "coordinator/aggregate/compute/dataset.h"

bool csv_output_write_clean(const struct dataset *dataset, const char *path, struct error *error);
bool csv_output_write_simple(const struct dataset *dataset, const char *path, struct error *error);

/* `head` is the start of a file. */
bool csv_output_is_simple(const char *head);

/* A clean CSV can equal a user's report byte for byte, so its hash is put in an extended attribute.
 * True if the file has that mark, and has not changed since. */
bool csv_output_is_marked_clean(const char *path);

/* Whether cleaning the file would change nothing. That is all that shows of a clean CSV that was
 * copied, or is on a file system without extended attributes. */
bool csv_output_looks_clean(const char *path, const struct aggregate_options *options);

#endif
