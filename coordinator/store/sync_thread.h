/* The store's thread. About once a second it renews the lease and syncs the journal, so that a file
 * system that stalls does not stall the event loop. It takes no signals. */
#ifndef BATCHSWEEP_STORE_SYNC_THREAD_H
#define BATCHSWEEP_STORE_SYNC_THREAD_H

#include "coordinator/store/lease.h"

struct sync_thread;

/* The lease is borrowed until pulse_stop. NULL on failure. */
struct sync_thread *sync_thread_start(const struct lease *lease, struct error *error);

/* Asks for a sync at the next beat. The descriptor must stay open until pulse_stop. */
void sync_thread_want_sync(struct sync_thread *sync_thread, int fd);

bool sync_thread_lost_lease(const struct sync_thread *sync_thread);

/* The errno of the first sync that failed, or 0. */
int sync_thread_sync_errno(const struct sync_thread *sync_thread);

/* Ends the thread and frees it. Accepts NULL. */
void sync_thread_stop(struct sync_thread *sync_thread);

#endif
