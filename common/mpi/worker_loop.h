/* The main thread of every rank but 0: it forwards the worker's messages and answers heartbeats. */
#ifndef BATCHSWEEP_MPI_WORKER_LOOP_H
#define BATCHSWEEP_MPI_WORKER_LOOP_H

#include "common/mpi/transport.h"

/* How long rank 0 may be silent while it reads the models or writes the results. */
enum {
    BUSY_COORDINATOR_TIMEOUT_S = 1800
};

/* Returns true on MESSAGE_BYE, or an error when rank 0 has been silent for too long. */
bool worker_loop_run(struct transport *transport, struct error *error);

#endif
