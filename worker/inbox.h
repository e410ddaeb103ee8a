/* The messages that reach a worker during a task: cancellations, and its gang's replies. */
#ifndef BATCHSWEEP_WORKER_INBOX_H
#define BATCHSWEEP_WORKER_INBOX_H

#include "common/mpi/queue.h"

/* Start with only the channel, which is borrowed. */
struct inbox {
    struct channel *channel;
    struct message next; /* the message that ended the task, to be handled after it */
    int64_t task;        /* the latest task's number; messages about older ones are stale */
    double cancelled_at; /* 0 unless the task is to end after the current call */
    bool abandoned;      /* the task is to end at once */
    /* For a gang's leader: the current call, and each member's reply or NULL. */
    int64_t serial;
    VEC(struct reply *) replies;
    const struct reply *failure; /* the first reply with an error */
};

/* Waits for the next message that is not stale. A task or call becomes the current task. */
struct message inbox_next(struct inbox *inbox);

/* Handles the messages that have come during a task, without waiting. Every wait during a task
 * calls it often, which shows rank 0 that the worker is not blocked. */
void inbox_check(struct inbox *inbox);

/* Frees the replies, and starts to collect those to a new call. */
void inbox_expect_replies(struct inbox *inbox, size_t members);

/* Takes over a member's reply. */
void inbox_add_reply(struct inbox *inbox, size_t index, struct reply *reply);

/* Sends a message about the current task, and takes over its body. */
void inbox_send(const struct inbox *inbox, enum message_type type, int rank, void *body);

void inbox_free(struct inbox *inbox);

#endif
