/* The scan of the search `auto`, which ends on the plateau. auto.c defines the terms. */
#ifndef BATCHSWEEP_SEARCH_AUTO_SCAN_H
#define BATCHSWEEP_SEARCH_AUTO_SCAN_H

#include "coordinator/search/strategy.h"

/* A size that may be this much faster than the answer is worth more samples. It is twice the
 * recommendation's tolerance, since halving a doubt takes four times the samples. */
#define AUTO_WORTHWHILE 0.04

enum {
    AUTO_SPOT_CHECKS = 3, /* one may agree with the scan by chance; three seldom do */
    AUTO_SHORT_MS = 250,  /* in which a drift begins to show: before a spot check, and in a watch */
    AUTO_GROWTH = 4       /* of each such time over the last, which doubles the drift that shows */
};

/* Start from {0}, and free points.at and lone.at at the end. */
struct scan_result {
    struct points points;  /* those that ran, in the order of the replay; borrowed */
    struct points lone;    /* those that stand out from both neighbours */
    struct goal goal;      /* their noise and warm-up; tasks' goals start as copies of it */
    int64_t end;           /* larger sizes lie past a failure, or past the plateau */
    int64_t spot_checks;   /* that have fallen due during the scan */
    int64_t spot_check;    /* the stage of the last of them if it is missing, or 0 */
    struct task_step next; /* if the scan has not ended */
    size_t lookahead;      /* sizes after that one which may run speculatively */
};

/* Returns why the scan has ended, or NULL if it needs result->next. */
const char *auto_scan(struct search *search, struct scan_result *result);

#endif
