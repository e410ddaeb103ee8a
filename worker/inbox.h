/* A worker's mail while it works on a task: what cancels or ends the task, and its gang's
 * replies. */
#ifndef BATCHSWEEP_WORKER_INBOX_H
#define BATCHSWEEP_WORKER_INBOX_H

#include "common/mpi/message.h"
#include "common/util/memory.h"

/* Start with the borrowed mail alone. */
struct inbox {
    struct mail *mail;
    struct message held; /* what ended the task, and is to be dealt with next */
    int64_t task;        /* the latest task's number; older ones' mail is stale */
    double cancelled_at; /* 0 unless the task is to end after the call under way */
    bool abandoned;      /* the task is to end at once */
    /* For a gang's first worker: the call under way, and the members' replies to it. */
    int64_t serial;
    VEC(cJSON *) replies;
    const cJSON *failure; /* the first among them that is not ok */
};

/* Waits for the next message that is not stale. A task or call becomes the current task. */
struct message inbox_next(struct inbox *inbox);

/* Takes in what has come during a task, without waiting. */
void inbox_check(struct inbox *inbox);

/* Drops the replies, and starts to collect those to a new call. */
void inbox_expect_replies(struct inbox *inbox, size_t members);

/* Takes over a member's reply. */
void inbox_add_reply(struct inbox *inbox, size_t index, cJSON *reply);

/* Takes over the body. */
void inbox_send(const struct inbox *inbox, int rank, enum thread thread, cJSON *body);

void inbox_free(struct inbox *inbox);

#endif
