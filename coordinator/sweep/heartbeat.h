/* Rank 0's connection to the other ranks: it notices those that freeze, and shuts all down. */
#ifndef BATCHSWEEP_SWEEP_HEARTBEAT_H
#define BATCHSWEEP_SWEEP_HEARTBEAT_H

#include "common/mpi/transport.h"

struct heartbeat {
    struct transport *transport; /* borrowed */
    struct heartbeat_rank *ranks;
    int size;
    double timeout_s; /* a rank that is silent for this long counts as frozen */
    struct awake_clock clock;
    double next_ping, next_check;
    int signal; /* one that any rank got, or 0 */
    bool stop_sent;
};

struct heartbeat heartbeat_make(struct transport *transport);
void heartbeat_free(struct heartbeat *heartbeat);

/* Gives the next host info or result, if one has come, and sends the heartbeats that are due. */
bool heartbeat_receive(struct heartbeat *heartbeat, struct message *message);

/* A frozen rank that has not been returned before, or -1. */
int heartbeat_take_frozen(struct heartbeat *heartbeat);

/* Tells the ranks that rank 0 may be silent for a long time, until its next heartbeat_receive. */
void heartbeat_pause(struct heartbeat *heartbeat);

/* Tells every worker to end its probe, and does not wait. */
void heartbeat_stop_workers(struct heartbeat *heartbeat);

/* Waits for the workers to stop, and lets the ranks exit. False if one did not stop: MPI cannot
 * then be finalized. */
bool heartbeat_shut_down(struct heartbeat *heartbeat);

#endif
