/* The backends of probe-cpu. */
#ifndef BATCHSWEEP_CPU_BACKENDS_H
#define BATCHSWEEP_CPU_BACKENDS_H

#include "worker/probes/kit/probe.h"

extern const struct probe_backend openblas_backend, onednn_backend, memcpy_backend;

/* OpenBLAS starts its threads with the process, for any backend. Each allocates a work buffer, and
 * retries for ever if the memory limit is already set. This starts at least `threads` of them, and
 * returns when all have their buffers. */
void openblas_start_threads(int threads);

#endif
