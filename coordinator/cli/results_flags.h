/* Shared by the commands that print results: --format, the filters, --price, and loading files. */
#ifndef BATCHSWEEP_CLI_RESULTS_FLAGS_H
#define BATCHSWEEP_CLI_RESULTS_FLAGS_H

#include "coordinator/analysis/decision.h"
#include "coordinator/cli/command.h"
#include "coordinator/output/table.h"

extern const struct flag format_flags[]; /* --format */
extern const struct flag filter_flags[]; /* --filter-in and --filter-out */
extern const struct flag price_flags[];  /* --price */

bool results_flags_format(const struct arguments *arguments, enum format *format,
                          struct error *error);

/* Whether that path is the folder FILE.d of another, as a pattern such as nightly-* gives. */
bool results_flags_is_side_folder(char *const *paths, size_t count, size_t index);

/* Each reads the files, passing over such folders, and the second also finalizes the results. Free
 * those even on failure. */
bool results_flags_read(char *const *paths, size_t count, struct results *results,
                        struct error *error);
bool results_flags_load(char *const *paths, size_t count, struct results *results,
                        struct error *error);

/* Adds every --filter-in and --filter-out to the filter. Free the filter even if this fails. */
bool filter_flags_read(const struct arguments *arguments, struct filter *filter,
                       struct error *error);

/* Drops the curves that --filter-in and --filter-out do not keep. */
bool results_flags_filter(const struct arguments *arguments, struct curves *curves,
                          struct error *error);

/* Adds every --price to the options. Call decision_options_free even if this fails. */
bool price_flags_read(const struct arguments *arguments, struct decision_options *options,
                      struct error *error);

/* Fails if a price matches the class of none of the curves. Call it before filtering them. */
bool price_flags_check(const struct decision_options *options, const struct curves *curves,
                       struct error *error);

#endif
