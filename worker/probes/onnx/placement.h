/* Which provider runs which nodes. It is read from a session's verbose log, the only source that
 * all supported releases have. */
#ifndef BATCHSWEEP_ONNX_PLACEMENT_H
#define BATCHSWEEP_ONNX_PLACEMENT_H

#include "worker/probes/kit/reply.h"

/* Start from {.provider = ...}. */
struct placement {
    const char *provider;   /* the one that was asked for */
    long placed, elsewhere; /* nodes on it, and on others */
    cJSON *fallback;        /* {provider: {operator: nodes}} */
    cJSON *listing;         /* in fallback: the provider whose nodes the log is listing */
};

void placement_read_log(struct placement *placement, const char *message);

/* Notes the nodes that fell back, and fails if all did. */
bool placement_report(const struct placement *placement, struct reply *reply);
void placement_free(struct placement *placement);

#endif
