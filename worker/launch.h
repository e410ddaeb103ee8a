/* What a task's probe is given: its command, its environment and its requests. */
#ifndef BATCHSWEEP_WORKER_LAUNCH_H
#define BATCHSWEEP_WORKER_LAUNCH_H

#include "common/mpi/bodies.h"
#include "worker/process.h"

/* `visible_gpus` are the ids of all GPUs that the rank sees. */
bool launch_probe(const struct task *task, const struct device *device,
                  const struct strings *visible_gpus, const char *log, struct process *process,
                  struct error *error);

/* The call as a line of the probe protocol. The caller frees it. */
char *launch_request(const struct task *task, const struct device *device, const struct call *call);

/* The memory that the probe may use. */
int64_t launch_memory_limit(const struct task *task, const struct device *device);

#endif
