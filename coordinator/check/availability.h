/* Whether a backend can run on this host, and if not, why. Each question is put to the host once.
 */
#ifndef BATCHSWEEP_CLI_AVAILABILITY_H
#define BATCHSWEEP_CLI_AVAILABILITY_H

#include "common/records/backend.h"

/* Start from {0}. */
struct availability {
    cJSON *described, *gpus;
};

/* The backend's entry as backend_describe gives it, borrowed. */
const cJSON *availability_describe(struct availability *host, const struct backend *backend);

/* NULL if the backend is installed; else why not and how to get it, which the caller frees. */
char *availability_missing(struct availability *host, const struct backend *backend);

/* Of a missing backend, only why. */
const char *availability_reason(struct availability *host, const struct backend *backend);

bool availability_has_gpu(struct availability *host);

/* Why the host has none; borrowed. */
const char *availability_no_gpu_reason(struct availability *host);

/* "cpu", "gpu" or "cpu, gpu". */
const char *availability_devices(const struct backend *backend);

void availability_free(struct availability *host);

#endif
