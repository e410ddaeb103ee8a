/* The backends of probe-cpu. */
#ifndef BATCHSWEEP_CPU_BACKENDS_H
#define BATCHSWEEP_CPU_BACKENDS_H

#include "worker/probes/kit/probe.h"

extern const struct probe_backend openblas_backend, onednn_backend, memcpy_backend;

/* OpenBLAS's threads start with the process, whichever backend it serves. Each then takes a work
 * buffer, and retries for ever if the memory limit comes first. This waits until they, and any more
 * up to `threads`, have theirs. */
void openblas_settle(int threads);

#endif
