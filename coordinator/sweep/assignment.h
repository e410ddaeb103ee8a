/* Gives each rank its device and cores, from what the ranks found around them. It only computes. */
#ifndef BATCHSWEEP_SWEEP_ASSIGNMENT_H
#define BATCHSWEEP_SWEEP_ASSIGNMENT_H

#include "common/records/records.h"
#include "common/util/json.h"

struct rank_info {
    cJSON *hello;          /* owned; see worker/survey.h. NULL if the rank never answered */
    struct device *device; /* the caller's to keep or free */
    size_t host, device_class;
};

struct device_class {
    const char *name;
    enum device_kind kind;
    VEC(int) ranks; /* its working ones at the start */
};

/* Start with a zeroed seat for each rank, and fill in the hellos. */
struct assignment {
    VEC(struct rank_info) ranks;
    VEC(struct device_class) classes;
    struct strings warnings;
};

/* Fails if the ranks' versions differ, or one was given GPUs that it cannot use. A rank that gets
 * no device has a record too, with the reason as its state. */
bool assignment_make(struct assignment *assignment, const char *run_id, struct error *error);

/* The backend's description (see common/backend.h) that stands for a class, or NULL. Where its
 * ranks differ, the choice does not depend on their order. */
const cJSON *assignment_backend(const struct assignment *assignment, size_t device_class,
                                const char *backend);
const char *assignment_driver(const struct assignment *assignment, size_t device_class);

void assignment_free(struct assignment *assignment);

#endif
