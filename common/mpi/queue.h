/* Queues of messages between a rank's two threads. A queue owns the messages in it. */
#ifndef BATCHSWEEP_MPI_QUEUE_H
#define BATCHSWEEP_MPI_QUEUE_H

#include <pthread.h>
#include <stdatomic.h>

#include "common/mpi/message.h"

struct queue {
    pthread_mutex_t lock;
    struct queue_node *first, *last;
    int fd; /* readable while the queue is not empty */
};

void queue_put(struct queue *queue, struct message message);
bool queue_take(struct queue *queue, struct message *message);

/* The worker thread's connection to the main thread, which is the only one that calls MPI. */
struct channel {
    struct queue to_worker, from_worker;
    atomic_bool measuring_alone;   /* then no gang waits for it, so MPI can be polled less often */
    atomic_llong worker_beats;     /* rises for as long as the worker's thread is not blocked */
    atomic_int worker_allowance_s; /* how long the worker's current step may rightly block it */
};

/* The worker's thread says that it is alive, and that its next step may block for this long. */
void channel_beat(struct channel *channel, double allowance_s);

bool channel_open(struct channel *channel, struct error *error);
void channel_close(struct channel *channel);

#endif
