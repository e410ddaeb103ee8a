/* Answers the protocol's requests, one line at a time, with no I/O of its own. */
#ifndef BATCHSWEEP_KIT_SERVE_H
#define BATCHSWEEP_KIT_SERVE_H

#include "worker/probes/kit/probe.h"

enum {
    SERVE_PROTOCOL = 1,
    SERVE_MAX_COUNT = 10000000 /* samples in one `run` */
};

/* Start from {.backends = ...}. */
struct server {
    const struct probe_backend *const *backends;
    void *state;         /* large enough for any of the backends */
    cJSON *load_request; /* which `load` points into */
    struct probe_load load;
    bool on_cpu, loaded;
    size_t batch; /* 0 unless prepared */
    bool ran;     /* since it was prepared */
};

/* Returns the reply, which the caller owns. */
cJSON *serve_request(struct server *server, const char *line, size_t length);
void serve_end(struct server *server);

#endif
