/* Describes a rank's host, from which the coordinator gives the rank its device and cores. */
#ifndef BATCHSWEEP_WORKER_HOST_INFO_H
#define BATCHSWEEP_WORKER_HOST_INFO_H

#include "common/mpi/queue.h"

/* Beats on the channel before each step that may take long. The caller owns the result. */
struct host_info *host_info_gather(const struct host_query *query, struct channel *channel);

#endif
