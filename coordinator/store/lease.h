/* The lease: the right to write one result file. It stands in for a file lock, which some cluster
 * file systems lack, and needs only an atomic rename.
 *
 * FILE.d/lease is a folder with one *owner file*, which has a unique name and describes the
 * process that holds the lease, the *owner*. The owner touches that file every second: this is its
 * *heartbeat*. If the folder is absent or empty, the lease is free.
 *
 * To take the lease, a process puts its owner file in a new folder and renames that to
 * FILE.d/lease. A rename never replaces a folder that has a file in it, so only one process wins.
 * If the lease is held, the process first checks whether the owner is dead: through /proc on the
 * same machine, and elsewhere by waiting for a heartbeat. It then *evicts* a dead owner by removing
 * the owner file. The name is unique, so a slow process cannot evict a newer owner by mistake. An
 * owner that had only stalled finds its file gone at its next heartbeat, and must stop writing.
 *
 * A run holds the lease from start to end, and any other writer is refused. A *brief* owner only
 * merges, or lets a part begin (parts.h), so the others wait for their turn. */
#ifndef BATCHSWEEP_STORE_LEASE_H
#define BATCHSWEEP_STORE_LEASE_H

#include "common/util/error.h"

enum {
    LEASE_HEARTBEAT_S = 1,
    LEASE_EXPIRY_S = 20 /* without a heartbeat; then an owner on another machine counts as dead */
};

struct lease;

/* Takes the result file's lease; FILE.d must exist. It may wait for a heartbeat, or for a
 * brief owner. NULL on failure; any other live owner is bad input. */
struct lease *lease_take(const char *path, struct error *error);
struct lease *lease_take_briefly(const char *path, struct error *error);

/* Whether no process holds it, not even a dead one. */
bool lease_is_free(const char *path);

/* Whether an owner was evicted for it. That one may only have stalled, with its files open. */
bool lease_was_taken_over(const struct lease *lease);

/* Sends a heartbeat. False if this owner was evicted. Any thread may call it. */
bool lease_renew(const struct lease *lease);

/* Releases and frees it. Accepts NULL. */
void lease_release(struct lease *lease);

/* The label of the live owner, which the caller frees; NULL if there is none but a brief one. It
 * neither waits nor writes. */
char *lease_live_owner(const char *path);

/* The same, but right even if the machines' clocks differ: where the last heartbeat seems old or in
 * the future, it waits a moment for the next. */
char *lease_await_owner(const char *path);

#endif
