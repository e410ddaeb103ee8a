/* What a rank finds around it, from which the coordinator gives each worker its device. */
#ifndef BATCHSWEEP_WORKER_HOST_INFO_H
#define BATCHSWEEP_WORKER_HOST_INFO_H

#include "common/util/json.h"

/* Returns a hello message, which the caller owns:
 *   version, host, device_class   the last from BATCHSWEEP_DEVICE_CLASS, if that is set
 *   cpu, memory_bytes             the product name, and what the job may use on this host
 *   cores                         for each core that the rank may use, a list of its CPUs
 *   gpus, driver, reason          as in common/gpus.h; each GPU also has `near`, a list of CPUs
 *   given_gpus                    the variable that says that the job was given GPUs, if one does
 *   backends                      by name, for each of those asked about, as in common/backend.h */
cJSON *host_info_gather(const cJSON *survey);

#endif
