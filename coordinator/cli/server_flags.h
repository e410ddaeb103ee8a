/* The flags that describe a server, for the commands that plan one. */
#ifndef BATCHSWEEP_CLI_SERVER_FLAGS_H
#define BATCHSWEEP_CLI_SERVER_FLAGS_H

#include "coordinator/capacity/tuning.h"
#include "coordinator/cli/command.h"

/* --slo-ms, --max-batch, --queue-delay-ms and the overheads */
extern const struct flag server_flags[];
extern const struct flag arrivals_flags[]; /* --arrivals */

/* Sets all of the goal but its traffic. Without --slo-ms, the bound is NAN. */
bool server_flags_read(const struct arguments *arguments, struct tuning_goal *goal,
                       struct error *error);

/* Makes the traffic: that of --arrivals, or else Poisson. On failure it is left alone. */
bool arrivals_flags_read(const struct arguments *arguments, struct traffic *traffic,
                         struct error *error);

#endif
