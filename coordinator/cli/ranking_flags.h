/* The flags that change which curve wins a row, and at which batch size. */
#ifndef BATCHSWEEP_CLI_RANKING_FLAGS_H
#define BATCHSWEEP_CLI_RANKING_FLAGS_H

#include "coordinator/analysis/decision.h"
#include "coordinator/cli/command.h"

extern const struct flag ranking_flags[]; /* the budgets and --tolerance */

/* Sets the options' budget, and finalizes results that were only read. */
bool ranking_flags_apply(const struct arguments *arguments, struct results *results,
                         struct decision_options *options, struct error *error);

#endif
