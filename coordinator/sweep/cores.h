/* Shares one host's cores among its workers. */
#ifndef BATCHSWEEP_SWEEP_CORES_H
#define BATCHSWEEP_SWEEP_CORES_H

#include "common/records/records.h"
#include "common/util/json.h"

/* The pointers are borrowed. */
struct core_request {
    const cJSON *cores;    /* those that the rank may use, each a list of CPUs */
    const cJSON *near;     /* CPUs to keep to if it may use any of them, or NULL */
    struct device *device; /* gets its `cpus` and `threads` */
};

/* Returns false if there were too few, so that some workers share a core. */
bool cores_share_out(const struct core_request *requests, size_t count);

/* Whether any of the cores has one of the CPUs. */
bool cores_are_near(const cJSON *cores, const cJSON *near);

#endif
