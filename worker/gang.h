/* The workers that share a task, as their leader drives them. A lone worker is a gang of one.
 *
 * A function that returns a reply gives NULL if every member succeeded, and else the first failure.
 * Replies are borrowed, and last until the next call. */
#ifndef BATCHSWEEP_WORKER_GANG_H
#define BATCHSWEEP_WORKER_GANG_H

#include "worker/member.h"

/* Start with only the leader, which is borrowed. */
struct gang {
    struct member *self;
    struct task *task;       /* borrowed, while a task runs */
    struct reply *loaded;    /* the leader's reply to the last load */
    bool used;               /* whether the probes have prepared a point since then */
    bool lost_probe;         /* whether one has ended since then, without failing a point */
    struct strings warnings; /* from the probes, during this task */
};

/* Sends the call to every member at once and waits for all. A batch is split among them. After a
 * success, the leader's reply holds the notes of all members. */
const struct reply *gang_call(struct gang *gang, struct call call);

/* Starts new probes and loads the model. */
const struct reply *gang_load(struct gang *gang);

/* Whether every member's probe is loaded for this task. */
bool gang_is_loaded(struct gang *gang);

/* Ends every probe, without waiting for the other members. */
void gang_end(struct gang *gang);

/* How many of the batch's items a member gets. */
int64_t gang_share(const struct gang *gang, int64_t batch, size_t index);

static inline const struct reply *gang_reply(const struct gang *gang, size_t index) {
    return gang->self->inbox->replies.at[index];
}

static inline size_t gang_size(const struct gang *gang) {
    return gang->task->members.count;
}

#endif
