/* The members of a task, as its first worker drives them. A lone worker is a team of one. */
#ifndef BATCHSWEEP_WORKER_GANG_H
#define BATCHSWEEP_WORKER_GANG_H

#include "worker/member.h"

/* Start with the borrowed member alone. The rest describes the probes that it last started. */
struct gang {
    struct member *self;
    const struct task *task; /* borrowed, while a task runs */
    cJSON *loaded;           /* the first member's reply to `load` */
    bool used;               /* whether the probes have prepared a point */
    struct strings warnings; /* from the probes, during this task */
};

/* A call, which team_call takes over. */
cJSON *gang_new_call(enum call_op op);

/* A call that asks the probes {"op": op}; `seconds` is NAN for the time-out of loading. */
cJSON *gang_new_question(const char *op, double seconds);

/* Makes the call of every member at once and waits for all. Returns NULL if all succeeded, else the
 * first failure. That and the replies last until the next call. After a success the first member's
 * reply holds the notes of all, and their warnings are the team's. */
const cJSON *gang_call(struct gang *gang, cJSON *call);
const cJSON *gang_reply(const struct gang *gang, size_t index);

/* Has each member prepare its share of the batch. */
const cJSON *gang_prepare(struct gang *gang, int64_t batch);
int64_t gang_share(const struct gang *gang, int64_t batch, size_t index);

/* Whether every member's probe is loaded for this task. */
bool gang_is_loaded(struct gang *gang);

/* Starts new probes and loads the model. */
const cJSON *gang_load(struct gang *gang);

/* Ends every probe, without waiting for the other members. */
void gang_end(struct gang *gang);

static inline size_t gang_size(const struct gang *gang) {
    return gang->task->members.count;
}

#endif
