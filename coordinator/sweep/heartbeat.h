/* The ranks as rank 0 sees them: which are alive, and how they are sent home. */
#ifndef BATCHSWEEP_SWEEP_HEARTBEAT_H
#define BATCHSWEEP_SWEEP_HEARTBEAT_H

#include "common/mpi/transport.h"

struct crew {
    struct post *post; /* borrowed */
    struct crew_rank *ranks;
    int size;
    double timeout_s; /* of silence, after which a rank counts as frozen */
    struct listening listening;
    double next_beat, next_check;
    int signal; /* one that any rank got, or 0 */
    bool released;
};

struct crew crew_make(struct post *post);
void crew_free(struct crew *crew);

/* Gives the next message from a worker, and keeps the beats going. */
bool crew_receive(struct crew *crew, struct message *message);

/* A rank that has newly turned out to be frozen, or -1. */
int crew_take_frozen(struct crew *crew);

/* Tells the ranks that rank 0 may now be silent for long, until it next receives. */
void crew_excuse(struct crew *crew);

/* Has every worker end its probe, without waiting for that. */
void crew_release(struct crew *crew);

/* Waits for the workers to stop, and says goodbye. False if one did not: MPI cannot then be
 * finalized. */
bool crew_dismiss(struct crew *crew);

#endif
