/* About once a second, this thread renews the lease and syncs the journal, so that a stalled file
 * system does not stall the event loop. It blocks all signals. */
#ifndef BATCHSWEEP_STORE_SYNC_THREAD_H
#define BATCHSWEEP_STORE_SYNC_THREAD_H

#include <pthread.h>
#include <stdatomic.h>

#include "coordinator/store/lease.h"

struct sync_thread {
    const struct lease *lease;
    pthread_t thread;
    int stop_fd;            /* becomes readable when the thread must end */
    atomic_int unsynced_fd; /* set it to ask for a sync, and keep it open; -1 for none */
    atomic_int sync_errno;  /* of the first sync that failed, or 0 */
    atomic_bool lost_lease;
};

/* The lease is borrowed until sync_thread_stop. NULL on failure. */
struct sync_thread *sync_thread_start(const struct lease *lease, struct error *error);

/* Ends the thread and frees it. Accepts NULL. */
void sync_thread_stop(struct sync_thread *self);

#endif
