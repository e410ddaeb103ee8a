/* A CPU probe's memory: its limit and its peak. */
#ifndef BATCHSWEEP_KIT_HOST_MEMORY_H
#define BATCHSWEEP_KIT_HOST_MEMORY_H

#include "worker/probes/kit/reply.h"

/* Makes allocations fail cleanly beyond `bytes`; 0 sets no limit. */
bool host_memory_limit(int64_t bytes, struct reply *reply);

/* Reports the peak resident size since the reset as `memory_bytes`, if the kernel provides it. */
void host_memory_reset_peak(void);
void host_memory_report_peak(struct reply *reply);

#endif
