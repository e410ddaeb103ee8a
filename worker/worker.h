/* One device's supervisor: a thread of every rank, which does what its mail asks. */
#ifndef BATCHSWEEP_WORKER_WORKER_H
#define BATCHSWEEP_WORKER_WORKER_H

#include "common/mpi/message.h"

/* The mail is borrowed until worker_stop returns. */
bool worker_start(struct mail *mail, pthread_t *thread, struct error *error);

/* Ends the probe and the thread, unless the coordinator has already. */
void worker_stop(struct mail *mail, pthread_t thread);

#endif
