/* Reads one benchmark CSV, as people save them, from any stream of bytes. */
#ifndef BATCHSWEEP_AGGREGATE_READ_CSV_FILE_H
#define BATCHSWEEP_AGGREGATE_READ_CSV_FILE_H

#include <sys/types.h>

#include "coordinator/aggregate/read/loader.h"

/* Gives up to `size` bytes, and fewer only at the end; -1 fills the error. */
typedef ssize_t byte_source(void *context, char *buffer, size_t size, struct error *error);

/* A file that is no report is skipped, with a warning that says why. Errors start with the name. */
bool csv_file_read(struct loader *loader, const char *name, byte_source *source, void *context,
                   struct error *error);
bool read_csv_bytes(struct loader *loader, const char *name, const void *bytes, size_t length,
                    struct error *error);

#endif
