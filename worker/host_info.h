/* Describes a rank's host, from which the coordinator gives the rank its device and cores. */
#ifndef BATCHSWEEP_WORKER_HOST_INFO_H
#define BATCHSWEEP_WORKER_HOST_INFO_H

#include "common/mpi/message.h"

/* The caller owns the result. */
struct host_info *host_info_gather(const struct host_query *query);

#endif
