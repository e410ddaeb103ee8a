/* The main thread of every rank but 0: it carries the worker's mail and answers rank 0's beats. */
#ifndef BATCHSWEEP_MPI_WORKER_LOOP_H
#define BATCHSWEEP_MPI_WORKER_LOOP_H

#include "common/mpi/transport.h"

/* How long rank 0 may be silent while it reads models, or writes the results. */
enum {
    RELAY_LONG_PATIENCE_S = 1800
};

/* Returns when rank 0 says goodbye, or with an error when it has been silent for too long. */
bool worker_loop_run(struct transport *transport, struct error *error);

#endif
