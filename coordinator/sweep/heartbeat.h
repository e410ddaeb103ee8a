/* The ranks as rank 0 sees them: which are alive, and how they are sent home. */
#ifndef BATCHSWEEP_SWEEP_HEARTBEAT_H
#define BATCHSWEEP_SWEEP_HEARTBEAT_H

#include "common/mpi/transport.h"

struct heartbeat {
    struct transport *transport; /* borrowed */
    struct heartbeat_rank *ranks;
    int size;
    double timeout_s; /* of silence, after which a rank counts as frozen */
    struct listening listening;
    double next_beat, next_check;
    int signal; /* one that any rank got, or 0 */
    bool released;
};

struct heartbeat heartbeat_make(struct transport *transport);
void heartbeat_free(struct heartbeat *heartbeat);

/* Gives the next message from a worker, and keeps the beats going. */
bool heartbeat_receive(struct heartbeat *heartbeat, struct message *message);

/* A rank that has newly turned out to be frozen, or -1. */
int heartbeat_take_frozen(struct heartbeat *heartbeat);

/* Tells the ranks that rank 0 may now be silent for long, until it next receives. */
void heartbeat_excuse(struct heartbeat *heartbeat);

/* Has every worker end its probe, without waiting for that. */
void heartbeat_release(struct heartbeat *heartbeat);

/* Waits for the workers to stop, and says goodbye. False if one did not: MPI cannot then be
 * finalized. */
bool heartbeat_dismiss(struct heartbeat *heartbeat);

#endif
