/* The flags of `run` that `submit` takes too, and passes on. */
#ifndef BATCHSWEEP_CLI_RUN_FLAGS_H
#define BATCHSWEEP_CLI_RUN_FLAGS_H

#include "coordinator/cli/command.h"

#define RUN_DEFAULT_OUTPUT "results.h5"

extern const struct flag run_flags[];

/* Each time is left alone if its flag was not given. */
bool run_flags_times(const struct arguments *arguments, double *limit_s, double *rank_timeout_s,
                     struct error *error);

#endif
