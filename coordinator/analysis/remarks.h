/* Failures, flagged points and advice, grouped by cause. Only the causes' texts are owned. */
#ifndef BATCHSWEEP_ANALYSIS_REMARKS_H
#define BATCHSWEEP_ANALYSIS_REMARKS_H

#include "coordinator/analysis/decision.h"

/* One curve under one cause. */
struct remark {
    const struct curve *curve;
    const struct point *point; /* the smallest batch; NULL if the cause is the whole curve's */
    VEC(int64_t) batches;      /* ascending and distinct */
};

struct remark_group {
    char *cause;
    bool failure;
    VEC(struct remark) remarks;
};

struct remarks {
    VEC(struct remark_group *) groups; /* by first appearance */
    size_t oom_curves; /* curves that ran until the memory was full, which is not a failure */
};

void remarks_gather(const struct decisions *decisions, struct remarks *remarks);
void remarks_free(struct remarks *remarks);

/* The REASON in a message such as "HOST: CURVE / batch 8: REASON; log: PATH". Free it. */
char *remarks_reason(const char *message, const struct curve *curve);

/* Why the recommended point, or else another usable one, is unchecked; NULL if none is. */
const char *remarks_why_unchecked(const struct rated_curve *rated);

#endif
