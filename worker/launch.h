/* How a task's probe is started on a device: its command, its environment and its `load`. */
#ifndef BATCHSWEEP_WORKER_LAUNCH_H
#define BATCHSWEEP_WORKER_LAUNCH_H

#include "common/mpi/task.h"
#include "worker/process.h"

/* `visible_gpus` are the ids of all that the rank sees. */
bool launch_probe(const struct task *task, const struct device *device,
                  const struct strings *visible_gpus, const char *log, struct process *process,
                  struct error *error);

/* The caller owns it. The gang's id is "" for none. */
cJSON *launch_load_request(const struct task *task, const struct device *device, size_t index,
                           const char *gang_id);

/* The memory that the probe may use. */
int64_t launch_memory_limit(const struct task *task, const struct device *device);

#endif
