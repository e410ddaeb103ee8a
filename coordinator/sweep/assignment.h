/* Gives each rank its device and cores, and groups the devices into classes. It does no I/O. */
#ifndef BATCHSWEEP_SWEEP_ASSIGNMENT_H
#define BATCHSWEEP_SWEEP_ASSIGNMENT_H

#include "coordinator/sweep/heartbeat.h"

struct rank_info {
    struct host_info *info;         /* owned; NULL if the rank was lost */
    const struct rank_report *loss; /* borrowed; set in that case */
    struct device *device;          /* the caller's to keep or free */
    size_t host, device_class;
};

struct device_class {
    const char *name;
    const char *driver; /* where its ranks differ, the version that sorts first */
    enum device_kind kind;
    VEC(int) ranks; /* those that were working at the start */
};

/* Start with an entry for each rank, in which only `info` or `loss` is set. */
struct assignment {
    VEC(struct rank_info) ranks;
    VEC(struct device_class) classes;
    struct strings warnings;
    bool health_check; /* may be set at the start: a broken driver then never makes a CPU worker */
};

/* Fails if the ranks' versions differ. A rank that gets no device has a record too, whose state
 * says why. */
bool assignment_make(struct assignment *assignment, const char *run_id, struct error *error);

/* If no rank got a device, the error says why. */
bool assignment_has_workers(const struct assignment *assignment, struct error *error);

/* Appends the hosts on which a device was lost and none works. */
void assignment_failed_hosts(const struct assignment *assignment, struct strings *hosts);

/* The warning that a device was taken out of the run. The caller frees it. */
char *assignment_describe_loss(const struct device *device);

/* What a class has of a backend's runtime, or NULL if no rank was asked. Where its ranks differ,
 * the answer does not depend on their order. */
const struct runtime_info *assignment_runtime(const struct assignment *assignment,
                                              size_t device_class, const char *backend);

static inline struct device *assignment_device(const struct assignment *assignment, int rank) {
    return assignment->ranks.at[rank].device;
}

void assignment_free(struct assignment *assignment);

#endif
