/* Divides one host's cores among its workers. A set of CPUs is a list such as 0-3,8. */
#ifndef BATCHSWEEP_SWEEP_CORES_H
#define BATCHSWEEP_SWEEP_CORES_H

#include "common/records/records.h"

/* The pointers are borrowed. */
struct core_request {
    const struct strings *cores; /* those that the rank may use, each a set of CPUs */
    const char *preferred;       /* the CPUs near its GPU; it gets only those, if it may use any */
    struct device *device;       /* gets its `cpus` and `threads` */
};

/* Returns false if there were too few, so that some workers share a core. */
bool cores_divide(const struct core_request *requests, size_t count);

/* Whether any of the cores is among the CPUs. */
bool cores_overlap(const struct strings *cores, const char *cpus);

#endif
