/* Which tables and files the flags of `aggregate` ask for. Everything here is borrowed. */
#ifndef BATCHSWEEP_CLI_AGGREGATE_OUTPUT_H
#define BATCHSWEEP_CLI_AGGREGATE_OUTPUT_H

#include "coordinator/aggregate/write/sections.h"
#include "coordinator/cli/command.h"

/* Fills the requests. Refuses bad thresholds, and more tables than the format can hold. */
bool aggregate_read_sections(const struct arguments *arguments, enum format format,
                             struct aggregation *aggregation, struct error *error);

/* Refuses, before any work, an output file that cannot be written or that is also an input. */
bool aggregate_check_files(const struct arguments *arguments, struct error *error);
bool aggregate_write_files(const struct arguments *arguments, const struct aggregation *aggregation,
                           struct error *error);

#endif
