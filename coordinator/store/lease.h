/* The right to write one result file, without file locks, which some cluster file systems lack.
 *
 * FILE.d/lease is a folder with one file, which has a unique name, describes the holder, and is
 * touched as a heartbeat. A taker removes a dead holder's file by that name, and renames a folder
 * of its own into place. A rename replaces no folder that has a file in it, so only one taker wins.
 */
#ifndef BATCHSWEEP_STORE_LEASE_H
#define BATCHSWEEP_STORE_LEASE_H

#include "common/util/error.h"

enum {
    LEASE_BEAT_S = 1,
    LEASE_EXPIRY_S = 20 /* of silence, after which a holder on another machine counts as dead */
};

struct lease;

/* Takes the lease of the result file, whose FILE.d must exist. It may wait, and then says so. NULL
 * on failure; a live holder is bad input. */
struct lease *lease_take(const char *path, struct error *error);

/* One heartbeat. False if the lease was taken over. Any thread may call it. */
bool lease_renew(const struct lease *lease);

/* Gives it up and frees it. Accepts NULL. */
void lease_release(struct lease *lease);

/* Who holds the result file's lease, which the caller frees; NULL if nobody alive does. It neither
 * waits nor writes. */
char *lease_live_owner(const char *path);

#endif
