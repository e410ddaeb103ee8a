/* Shares rare slow calls among the sizes of a curve. */
#ifndef BATCHSWEEP_CAPACITY_SPIKES_H
#define BATCHSWEEP_CAPACITY_SPIKES_H

#include "coordinator/capacity/service.h"

/* Adds to the times of each size that caught fewer spikes than the others only by luck. They must
 * ascend, and still do afterwards. */
void spikes_share(struct service_size *sizes, size_t count);

#endif
