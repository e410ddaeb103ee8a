/* About once a second, this thread renews the lease and syncs the journal, so that a stalled file
 * system does not stall the event loop. It blocks all signals. */
#ifndef BATCHSWEEP_STORE_SYNC_THREAD_H
#define BATCHSWEEP_STORE_SYNC_THREAD_H

#include "coordinator/store/lease.h"

struct sync_thread;

/* The lease is borrowed until sync_thread_stop. NULL on failure. */
struct sync_thread *sync_thread_start(const struct lease *lease, struct error *error);

/* The sync follows at the next heartbeat. The descriptor must stay open until the thread ends. */
void sync_thread_request_sync(struct sync_thread *self, int fd);

bool sync_thread_lost_lease(const struct sync_thread *self);

/* The errno of the first sync that failed, or 0. */
int sync_thread_errno(const struct sync_thread *self);

/* Ends the thread and frees it. Accepts NULL. */
void sync_thread_stop(struct sync_thread *self);

#endif
