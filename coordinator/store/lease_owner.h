/* Who holds a lease: a process described so that others can tell whether it still lives. */
#ifndef BATCHSWEEP_STORE_LEASE_OWNER_H
#define BATCHSWEEP_STORE_LEASE_OWNER_H

#include <cjson/cJSON.h>
#include <stdbool.h>

enum lease_owner_life {
    LEASE_OWNER_ALIVE,
    LEASE_OWNER_DEAD,
    LEASE_OWNER_UNKNOWN /* it is on another machine: only its heartbeat can tell */
};

/* This process as the holder of a lease in the folder. The caller deletes it. */
cJSON *lease_owner_self(const char *folder);

/* In each of these the holder may be NULL, for a description that could not be read. */
enum lease_owner_life lease_owner_life(const cJSON *owner, const cJSON *self);
bool lease_owner_shares_job(const cJSON *owner, const cJSON *self);

/* "process 12 on node07, Slurm job 345". The caller frees it. */
char *lease_owner_label(const cJSON *owner);

#endif
