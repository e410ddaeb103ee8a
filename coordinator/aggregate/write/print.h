/* Prints the summary and the requested sections on stdout. */
#ifndef BATCHSWEEP_AGGREGATE_WRITE_PRINT_H
#define BATCHSWEEP_AGGREGATE_WRITE_PRINT_H

#include "coordinator/aggregate/write/sections.h"

bool aggregation_print(const struct aggregation *aggregation, enum format format,
                       struct error *error);

#endif
