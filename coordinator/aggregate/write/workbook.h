/* The sheets of `aggregate --xlsx`. Only one table is in memory at a time. */
#ifndef BATCHSWEEP_AGGREGATE_WRITE_WORKBOOK_H
#define BATCHSWEEP_AGGREGATE_WRITE_WORKBOOK_H

#include "coordinator/aggregate/write/sections.h"

bool workbook_write(const struct aggregation *aggregation, const char *path, struct error *error);

/* Whether the file is a workbook with the sheets that workbook_write always adds. */
bool workbook_is_own(const char *path);

#endif
