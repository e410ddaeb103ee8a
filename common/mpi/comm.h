/* MPI, reduced to what a sweep needs: messages between ranks, with no call that waits on a peer.
 * Only the main thread may use it. */
#ifndef BATCHSWEEP_MPI_COMM_H
#define BATCHSWEEP_MPI_COMM_H

#include <stdio.h>

#include "common/mpi/message.h"

struct comm;

/* Without a launcher it is a job of one rank, and MPI is not started. NULL on failure. */
struct comm *comm_open(struct error *error);

int comm_rank(const struct comm *comm);
int comm_size(const struct comm *comm);

/* The standard output. Once MPI is started, whatever else is printed there goes to stderr, since
 * UCX and other libraries under MPI print their warnings on stdout. */
FILE *comm_output(const struct comm *comm);

/* The MPI library's name and version. The caller frees it. */
char *comm_library(void);

/* Takes over the message. */
void comm_send(struct comm *comm, struct message message);

/* Gives the next message that has fully arrived. Messages from one rank keep their order. */
bool comm_receive(struct comm *comm, struct message *message);

/* Discards the messages that are still on their way and finalizes MPI, which needs every rank to do
 * the same. If that hangs, the process ends with the status. */
void comm_close(struct comm *comm, enum status status);

/* Ends every rank, frozen ones too, with the status. */
_Noreturn void comm_abort(struct comm *comm, enum status status);

#endif
