/* What every rank's main thread does: it moves messages between MPI and the worker thread, sleeps
 * between polls, and notices signals. */
#ifndef BATCHSWEEP_MPI_TRANSPORT_H
#define BATCHSWEEP_MPI_TRANSPORT_H

#include "common/mpi/comm.h"
#include "common/mpi/queue.h"

/* The pointers are borrowed. */
struct transport {
    struct comm *comm;
    struct channel *channel;
    double last_traffic; /* the time of the last message other than a heartbeat */
};

/* From now on SIGUSR1, SIGINT, SIGHUP and SIGTERM are only recorded, for transport_take_signal. */
void transport_catch_signals(void);

/* From now on each of them but SIGUSR1 also creates this file. The path is never freed. */
void transport_mark_signals(const char *path);

/* Creates that file, as a signal would. */
void transport_make_mark(void);

/* The signal that came since the last call, or 0. */
int transport_take_signal(void);

/* Takes over the message. */
void transport_send(struct transport *transport, struct message message);

/* Forwards the worker thread's messages, and gives the next one for this thread, if any. */
bool transport_receive(struct transport *transport, struct message *message);

/* Sleeps until the next poll is due. */
void transport_wait(const struct transport *transport);

/* This rank's answer to a heartbeat, which tells rank 0 whether the worker's thread is alive. */
struct message transport_heartbeat(const struct transport *transport);

/* A clock for time-outs that stops while this process is suspended or stalled, since a peer's
 * silence during that time does not show that it is dead. Start from {0}. */
struct awake_clock {
    double seconds, last;
};

double awake_clock_update(struct awake_clock *clock);

/* How long rank 0 may be silent while it reads the models or writes the results. */
enum {
    BUSY_COORDINATOR_TIMEOUT_S = 1800
};

/* The main loop of every rank but 0: it forwards messages and signals, and answers heartbeats.
 * Returns true on MESSAGE_BYE, or an error when rank 0 has been silent for too long. */
bool transport_serve(struct transport *transport, struct error *error);

#endif
