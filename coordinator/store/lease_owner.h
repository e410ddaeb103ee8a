/* Who holds a lease: a process described so that others can tell whether it still lives. */
#ifndef BATCHSWEEP_STORE_LEASE_OWNER_H
#define BATCHSWEEP_STORE_LEASE_OWNER_H

#include <cjson/cJSON.h>
#include <stdbool.h>

enum holder_life {
    HOLDER_ALIVE,
    HOLDER_DEAD,
    HOLDER_UNKNOWN /* it is on another machine: only its heartbeat can tell */
};

/* This process as the holder of a lease in the folder. The caller deletes it. */
cJSON *holder_self(const char *folder);

/* In each of these the holder may be NULL, for a description that could not be read. */
enum holder_life holder_life(const cJSON *holder, const cJSON *self);
bool holder_shares_job(const cJSON *holder, const cJSON *self);

/* "process 12 on node07, Slurm job 345". The caller frees it. */
char *holder_label(const cJSON *holder);

#endif
