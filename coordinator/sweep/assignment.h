/* Gives each rank its device and cores, and groups the devices into classes. It does no I/O. */
#ifndef BATCHSWEEP_SWEEP_ASSIGNMENT_H
#define BATCHSWEEP_SWEEP_ASSIGNMENT_H

#include "common/mpi/message.h"

struct rank_info {
    struct host_info *info; /* owned; NULL if the rank never answered */
    struct device *device;  /* the caller's to keep or free */
    size_t host, device_class;
};

struct device_class {
    const char *name;
    const char *driver; /* where its ranks differ, the version that sorts first */
    enum device_kind kind;
    VEC(int) ranks; /* those that were working at the start */
};

/* Start with an entry for each rank, in which only `info` is set. */
struct assignment {
    VEC(struct rank_info) ranks;
    VEC(struct device_class) classes;
    struct strings warnings;
};

/* Fails if the ranks' versions differ, or one was given GPUs that it cannot use. A rank that gets
 * no device has a record too, whose state says why. */
bool assignment_make(struct assignment *assignment, const char *run_id, struct error *error);

/* What a class has of a backend's runtime, or NULL if no rank was asked. Where its ranks differ,
 * the answer does not depend on their order. */
const struct runtime_info *assignment_runtime(const struct assignment *assignment,
                                              size_t device_class, const char *backend);

static inline struct device *assignment_device(const struct assignment *assignment, int rank) {
    return assignment->ranks.at[rank].device;
}

void assignment_free(struct assignment *assignment);

#endif
