/* The content of a lease's owner file: enough about a process to tell whether it is still alive. */
#ifndef BATCHSWEEP_STORE_LEASE_OWNER_H
#define BATCHSWEEP_STORE_LEASE_OWNER_H

#include <cjson/cJSON.h>
#include <stdbool.h>

enum lease_owner_life {
    LEASE_OWNER_ALIVE,
    LEASE_OWNER_DEAD,
    LEASE_OWNER_UNKNOWN /* it is on another machine: only its heartbeat can tell */
};

/* Describes this process as the owner of a lease in the folder. The caller deletes it. */
cJSON *lease_owner_self(const char *folder);

/* In the rest, `owner` is NULL if the owner file could not be read. */
enum lease_owner_life lease_owner_life(const cJSON *owner, const cJSON *self);
bool lease_owner_shares_job(const cJSON *owner, const cJSON *self);

/* "process 12 on node07, Slurm job 345". The caller frees it. */
char *lease_owner_label(const cJSON *owner);

#endif
