/* Rank 0's connection to the other ranks: it notices those that are lost, and shuts all down.
 *
 * A rank is frozen if its main thread stops answering. Its worker has failed if that thread is
 * blocked, as by a stalled disk or driver, since it then enforces no time-out on its probe. So
 * whatever a worker does has a deadline on rank 0: the time-out, plus the allowance that the worker
 * declared for its current step. Each beat of the worker's thread renews the deadline. */
#ifndef BATCHSWEEP_SWEEP_HEARTBEAT_H
#define BATCHSWEEP_SWEEP_HEARTBEAT_H

#include "common/mpi/transport.h"

struct heartbeat {
    struct transport *transport; /* borrowed */
    struct heartbeat_rank *ranks;
    int size;
    double timeout_s; /* a rank that is silent or blocked for this long is lost */
    struct awake_clock clock;
    double next_ping, next_check;
    int signal; /* one that any rank got, or 0 */
    bool stop_sent;
};

struct heartbeat heartbeat_make(struct transport *transport);
void heartbeat_free(struct heartbeat *heartbeat);

/* Gives the next host info or result, if one has come, and sends the heartbeats that are due. */
bool heartbeat_receive(struct heartbeat *heartbeat, struct message *message);

/* A lost rank that has not been returned before, or -1. */
int heartbeat_take_lost(struct heartbeat *heartbeat);

/* What is known of a rank. The heartbeat owns the texts. */
struct rank_report {
    char *host;              /* NULL until it has answered a heartbeat */
    enum device_state state; /* DEVICE_WORKING until heartbeat_take_lost has returned it */
    char *why;
};

const struct rank_report *heartbeat_report(const struct heartbeat *heartbeat, int rank);

/* Tells the ranks that rank 0 may be silent for a long time, until its next heartbeat_receive. */
void heartbeat_pause(struct heartbeat *heartbeat);

/* Tells every worker to end its probe, and does not wait. */
void heartbeat_stop_workers(struct heartbeat *heartbeat);

/* Waits for the workers to stop, and lets the ranks exit. False if one did not stop: MPI cannot
 * then be finalized. */
bool heartbeat_shut_down(struct heartbeat *heartbeat);

#endif
