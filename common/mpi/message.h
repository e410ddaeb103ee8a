/* What ranks say to each other: JSON objects with a "type", and the queues between a rank's two
 * threads. A message owns its body. */
#ifndef BATCHSWEEP_MPI_MESSAGE_H
#define BATCHSWEEP_MPI_MESSAGE_H

#include <pthread.h>
#include <stdatomic.h>

#include "common/util/json.h"

enum message_type {
    /* From the coordinator to a worker. */
    MESSAGE_SURVEY, /* backends, gpu_backends: describe your host and these */
    MESSAGE_ASSIGN, /* device: the one that is yours */
    MESSAGE_TASK,   /* task */
    MESSAGE_CANCEL, /* number, at_once */
    MESSAGE_STOP,   /* end your probe and your thread */
    /* From a worker to the coordinator. */
    MESSAGE_HELLO,   /* the answer to a survey */
    MESSAGE_RESULT,  /* number, points, and what the probe said on loading */
    MESSAGE_STOPPED, /* the answer to a stop */
    /* Between a gang's first worker and the others. */
    MESSAGE_CALL,  /* number, serial, op */
    MESSAGE_REPLY, /* number, serial, index, reply */
    /* Between the ranks' main threads. */
    MESSAGE_BEAT,   /* from rank 0 with `patience_s`, and back */
    MESSAGE_SIGNAL, /* signal: this rank got it */
    MESSAGE_BYE,    /* finalize and exit */
    MESSAGE_UNKNOWN,
};

/* The coordinator is rank 0's main thread. */
enum thread {
    THREAD_MAIN,
    THREAD_WORKER
};

struct message {
    int rank;           /* where it goes, or where it came from */
    enum thread thread; /* which of the receiving rank's threads it is for */
    cJSON *body;
};

cJSON *message_new(enum message_type type);
enum message_type message_type(const cJSON *body);

/* Bytes that are no message give one of unknown type, which every receiver ignores. */
cJSON *message_decode(const char *bytes, size_t length);

/* A queue from one thread to another. `fd` is readable while it holds anything. */
struct mailbox {
    pthread_mutex_t lock;
    struct letter *first, *last;
    int fd;
};

void mailbox_put(struct mailbox *mailbox, struct message message);
bool mailbox_take(struct mailbox *mailbox, struct message *message);

/* A worker thread's connection to its rank's main thread, which alone calls MPI. */
struct mail {
    struct mailbox in, out;
    atomic_bool absorbed; /* the worker is measuring alone, so its mail can wait a little */
};

bool mail_open(struct mail *mail, struct error *error);
void mail_close(struct mail *mail);

#endif
