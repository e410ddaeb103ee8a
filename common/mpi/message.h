/* The messages between ranks. Each type has one kind of body, and goes to one of a rank's two
 * threads. A message owns its body, and is JSON only while it travels. */
#ifndef BATCHSWEEP_MPI_MESSAGE_H
#define BATCHSWEEP_MPI_MESSAGE_H

#include "common/mpi/bodies.h"

/* All ranks of a job must agree on it. Raise the number when a message changes. */
#define MESSAGE_VERSION BATCHSWEEP_VERSION " (messages 9)"

/* Each comment starts with the member of struct message that holds the body, if there is one. */
enum message_type {
    MESSAGE_UNKNOWN, /* every receiver ignores it */
    /* From the coordinator to a worker. */
    MESSAGE_QUERY,  /* query: describe your host */
    MESSAGE_ASSIGN, /* device: the worker's own */
    MESSAGE_TASK,   /* task */
    MESSAGE_CANCEL, /* cancel */
    MESSAGE_STOP,   /* end your probe and your thread */
    /* From a worker to the coordinator. */
    MESSAGE_HOST_INFO, /* host_info */
    MESSAGE_RESULT,    /* result */
    MESSAGE_STOPPED,
    /* Between a gang's leader and its other members. */
    MESSAGE_CALL,  /* call */
    MESSAGE_REPLY, /* reply */
    /* Between the ranks' main threads. */
    MESSAGE_HEARTBEAT, /* ping: from rank 0, and back */
    MESSAGE_SIGNAL,    /* caught: the sender got a signal */
    MESSAGE_BYE,       /* finalize MPI and exit */
};

struct message {
    enum message_type type;
    int rank;       /* where it goes, or where it came from */
    int64_t number; /* of the task that it is about; the numbers rise during a run */
    union {
        void *body;
        struct host_query *query;
        struct device *device;
        struct task *task;
        struct cancel *cancel;
        struct host_info *host_info;
        struct task_result *result;
        struct call *call;
        struct reply *reply;
        struct ping *ping;
        struct caught_signal *caught;
    };
};

/* A message with an empty body of the right kind. */
struct message message_new(enum message_type type, int rank);
void message_free(struct message *message);

/* Otherwise it is for the main thread, which on rank 0 is the coordinator. */
bool message_is_for_worker(const struct message *message);

/* Frees the message. The caller frees the text. */
char *message_encode(struct message message);

/* Bytes that are not a message give MESSAGE_UNKNOWN. A body that cannot be read gives an empty one
 * and a warning, since the receiver may be waiting for the message. */
struct message message_decode(const char *bytes, size_t length, int rank);

#endif
