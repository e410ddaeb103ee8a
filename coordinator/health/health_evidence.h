/* Sets each device's points beside the same points on the other devices of its class.
 *
 * Each canary model is a test of its own, since a card may be slow at one thing alone. All other
 * points that a class's devices share make up one more test. */
#ifndef BATCHSWEEP_HEALTH_HEALTH_EVIDENCE_H
#define BATCHSWEEP_HEALTH_HEALTH_EVIDENCE_H

#include "coordinator/health/health.h"

/* The pointers are borrowed from the results and the roster. */
struct evidence {
    size_t test;
    struct device_health *device;
    const struct curve *curve;
    const struct point *point;
    const struct point
        *typical;  /* the class's median one; NULL if it failed or has too few peers */
    double excess; /* log of its latency over that; else NAN if it failed, or INFINITY */
};

struct evidences {
    struct evidence *at;
    size_t count, capacity;
};

/* Fills in the roster, all untested, with each device's latest record. Appends the evidence ordered
 * by test, device and excess, with failures last. The caller frees evidences->at. */
void health_gather(const struct results *results, const char *run_id, struct health *roster,
                   struct evidences *evidences);

/* Why the device is slow there, as far as its sensors and its software say. The caller frees it. */
char *health_cause(const struct results *results, const struct evidence *evidence);

#endif
