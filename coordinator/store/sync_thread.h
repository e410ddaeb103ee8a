/* The store's thread. About once a second it renews the lease and syncs the journal, so that a file
 * system that stalls does not stall the event loop. It takes no signals. */
#ifndef BATCHSWEEP_STORE_SYNC_THREAD_H
#define BATCHSWEEP_STORE_SYNC_THREAD_H

#include "coordinator/store/lease.h"

struct pulse;

/* The lease is borrowed until pulse_stop. NULL on failure. */
struct pulse *pulse_start(const struct lease *lease, struct error *error);

/* Asks for a sync at the next beat. The descriptor must stay open until pulse_stop. */
void pulse_want_sync(struct pulse *pulse, int fd);

bool pulse_lost_lease(const struct pulse *pulse);

/* The errno of the first sync that failed, or 0. */
int pulse_sync_errno(const struct pulse *pulse);

/* Ends the thread and frees it. Accepts NULL. */
void pulse_stop(struct pulse *pulse);

#endif
