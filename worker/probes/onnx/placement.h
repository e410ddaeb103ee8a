/* Which provider runs which nodes. It is read from a session's verbose log, the only source that
 * all supported releases have. */
#ifndef BATCHSWEEP_ONNX_PLACEMENT_H
#define BATCHSWEEP_ONNX_PLACEMENT_H

#include "common/util/map.h"
#include "worker/probes/kit/reply.h"

/* Start from {.provider = ...}. */
struct placement {
    const char *provider;   /* the one that was asked for */
    long placed, elsewhere; /* nodes on it, and nodes that fell back */
    cJSON *fallback;        /* {provider: {operator: nodes}} */
    char *listing;          /* the other provider whose nodes the log is listing */
    struct map chosen;      /* the names of nodes that it put on the CPU as the faster place */
    struct map refused;     /* the operators of nodes that CUDA cannot run */
};

void placement_read_log(struct placement *placement, const char *message);

/* Notes the nodes that fell back, and fails if all did. */
bool placement_report(const struct placement *placement, struct reply *reply);
void placement_free(struct placement *placement);

#endif
