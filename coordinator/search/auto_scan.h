/* The scan of the search `auto`, which ends on the plateau. auto.c defines the terms. */
#ifndef BATCHSWEEP_SEARCH_AUTO_SCAN_H
#define BATCHSWEEP_SEARCH_AUTO_SCAN_H

#include "coordinator/search/auto_noise.h"
#include "coordinator/search/strategy.h"

/* Start from {0}, and free(points.at) at the end. */
struct scan_result {
    struct points points;              /* those that ran, ascending; borrowed */
    const struct point *first_failure; /* or NULL */
    struct noise_model model;
};

/* Returns why the scan has ended, or asks for its next sizes and returns NULL. */
const char *auto_scan(struct search *search, struct scan_result *result);

#endif
