/* --filter-in and --filter-out, which several commands take. */
#ifndef BATCHSWEEP_CLI_FILTER_FLAGS_H
#define BATCHSWEEP_CLI_FILTER_FLAGS_H

#include "coordinator/analysis/filter.h"
#include "coordinator/cli/command.h"

extern const struct flag filter_flags[];

/* Adds every use of either flag to the filter. Free it whatever this returns. */
bool filter_flags_read(const struct arguments *arguments, struct filter *filter,
                       struct error *error);

#endif
