/* Which backends and GPUs this host has. Each answer takes a child process, so it is cached. */
#ifndef BATCHSWEEP_CHECK_AVAILABILITY_H
#define BATCHSWEEP_CHECK_AVAILABILITY_H

#include "common/records/backend.h"
#include "coordinator/output/format.h"

/* Start from {0}. It owns everything that the functions return. */
struct availability {
    cJSON *described, *gpus;
};

/* Why the backend is not installed, or why there is no GPU; NULL if nothing is missing. */
const char *availability_missing(struct availability *host, const struct backend *backend);
/* How to get a missing one. */
const char *availability_install(struct availability *host, const struct backend *backend);
const char *availability_no_gpu(struct availability *host);

void availability_free(struct availability *host);

/* `batchsweep backends`: a row for each built-in backend. */
void availability_print(enum format format);

#endif
