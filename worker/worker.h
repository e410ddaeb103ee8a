/* One device's supervisor: a thread of every rank, which runs the tasks that it is sent. */
#ifndef BATCHSWEEP_WORKER_WORKER_H
#define BATCHSWEEP_WORKER_WORKER_H

#include "common/mpi/queue.h"

/* The channel is borrowed until worker_stop returns. */
bool worker_start(struct channel *channel, pthread_t *thread, struct error *error);

/* Ends the probe and the thread, unless the coordinator has already. */
void worker_stop(struct channel *channel, pthread_t thread);

#endif
