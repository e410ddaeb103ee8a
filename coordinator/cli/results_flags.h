/* What the commands that read result files share: --format, and loading under the filters. */
#ifndef BATCHSWEEP_CLI_RESULTS_FLAGS_H
#define BATCHSWEEP_CLI_RESULTS_FLAGS_H

#include "coordinator/analysis/current.h"
#include "coordinator/cli/filter_flags.h"
#include "coordinator/output/table.h"

/* --format. A command that filters lists filter_flags beside it. */
extern const struct flag format_flags[];

bool results_flags_format(const struct arguments *arguments, enum format *format,
                          struct error *error);

/* Reads the files into the results, and settles them. Free the results whatever it returns. */
bool results_flags_load(char *const *paths, size_t count, struct results *results,
                        struct error *error);

/* Drops the curves that --filter-in and --filter-out do not keep. */
bool results_flags_filter(const struct arguments *arguments, struct curves *curves,
                          struct error *error);

#endif
