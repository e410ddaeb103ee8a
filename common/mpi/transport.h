/* A rank's main thread as its post office: it moves messages between MPI and the worker thread,
 * sleeps between polls, and notices signals. */
#ifndef BATCHSWEEP_MPI_TRANSPORT_H
#define BATCHSWEEP_MPI_TRANSPORT_H

#include "common/mpi/comm.h"

/* The pointers are borrowed. */
struct transport {
    struct comm *comm;
    struct mail *mail;
    double last_busy; /* when a message last passed that may soon have an answer */
};

/* From now on SIGUSR1, SIGINT and SIGTERM are only noted, for post_take_signal. */
void transport_catch_signals(void);

/* The signal that came since the last call, or 0. */
int transport_take_signal(void);

/* Takes over the body. */
void transport_send(struct transport *transport, int rank, enum thread thread, cJSON *body);

/* Passes on the worker's mail, and gives the next message for this thread, if there is one. */
bool transport_receive(struct transport *transport, struct message *message);

/* Sleeps until it is time to look again. */
void transport_wait(const struct transport *transport);

/* Counts the seconds in which this process was awake to listen. Time in which it was itself
 * suspended or stalled is no sign that a peer is dead. Start from {0}. */
struct listening {
    double seconds, last;
};

double listening_update(struct listening *listening);

#endif
