/* Finds the range of the healthy devices, given one score for each device. */
#ifndef BATCHSWEEP_HEALTH_HEALTH_PEERS_H
#define BATCHSWEEP_HEALTH_HEALTH_PEERS_H

#include <stddef.h>

enum {
    HEALTH_MIN_PEERS = 2 /* with one peer, either of the two could be the outlier */
};

/* A smaller slowdown is never called slow, however alike the peers are. */
#define HEALTH_MIN_SLOWDOWN 1.05

/* In the scores' unit, the logarithm of latency. */
struct health_peers {
    double centre; /* of the healthy devices */
    double limit;  /* how far above it a healthy device may be */
};

/* The scores are finite and ascending, and there are more than HEALTH_MIN_PEERS. */
struct health_peers health_find_peers(const double *scores, size_t count);

#endif
