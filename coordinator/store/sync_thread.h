/* About once a second, one thread syncs the journal and another renews the lease, so that a slow
 * sync holds up neither the event loop nor the lease. They block all signals. */
#ifndef BATCHSWEEP_STORE_SYNC_THREAD_H
#define BATCHSWEEP_STORE_SYNC_THREAD_H

#include <pthread.h>
#include <stdatomic.h>

#include "coordinator/store/lease.h"

enum {
    SYNC_THREADS = 2
};

struct sync_thread {
    const struct lease *lease;
    pthread_t threads[SYNC_THREADS];
    size_t started;
    int stop_fd;            /* becomes readable when the threads must end */
    atomic_int unsynced_fd; /* set it to ask for a sync, and keep it open; -1 for none */
    atomic_int sync_errno;  /* of the first sync that failed, or 0 */
    atomic_bool lost_lease;
};

/* The lease is borrowed until sync_thread_stop. NULL on failure. */
struct sync_thread *sync_thread_start(const struct lease *lease, struct error *error);

/* Ends the threads and frees the struct. Accepts NULL. */
void sync_thread_stop(struct sync_thread *self);

#endif
