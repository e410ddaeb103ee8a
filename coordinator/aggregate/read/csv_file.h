/* Reads one benchmark CSV as a stream, so that a file of any size takes little memory. */
#ifndef BATCHSWEEP_AGGREGATE_READ_CSV_FILE_H
#define BATCHSWEEP_AGGREGATE_READ_CSV_FILE_H

#include <stdio.h>

#include "coordinator/aggregate/read/loader.h"

/* Skips a file that is not a benchmark report, with a warning. Errors start with the name. */
bool csv_file_read(struct loader *loader, const char *name, FILE *stream, struct error *error);

#endif
