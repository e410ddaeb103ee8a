/* A result file and the folder beside it, FILE.d: reading them, and owning them during a run. */
#ifndef BATCHSWEEP_STORE_STORE_H
#define BATCHSWEEP_STORE_STORE_H

#include "coordinator/store/results.h"

/* Adds what the file and its journal hold; either may be absent, but not both. It changes nothing
 * on disk, works during a run, and warns of damaged journal records. A `running` run whose lease is
 * dead becomes `killed`. Of a record that the results hold already, the later state stays. */
bool store_read(const char *path, struct results *results, struct error *error);

/* Replaces the HDF5 file whole, and its journal if it has one, under the lease. Refuses what
 * store_open refuses, and a file that holds any record that the results lack. */
bool store_write(const char *path, const struct results *results, struct error *error);

/* The live run that owns the file, as in "process 12 on node07, Slurm job 345", which the caller
 * frees; NULL if there is none. It neither waits nor writes. */
char *store_owner(const char *path);

/* Whether store_open would accept the path, its lease aside. It changes nothing on disk. */
bool store_check_output(const char *path, struct error *error);

/* The one writer of a result file. It holds the lease, and syncs the journal and renews the lease
 * on a thread of its own. */
struct store;

/* Refuses, as bad input and before changing anything, a path that cannot be written, that is not
 * ours, or that a live run owns. Then takes the lease, reads what is there into the results, and
 * makes the journal hold all of that. Earlier runs that were `running` become `killed`. NULL on
 * failure. */
struct store *store_open(const char *path, struct results *results, struct error *error);

/* Adds the record as it is now to the next journal entry. */
void store_note(struct store *store, const struct record_type *type, const void *record);

/* Appends what was noted, if anything, as one entry: a reader sees all of it or none. Also fails if
 * a sync has failed or the lease was lost. What could not be appended stays noted. */
bool store_commit(struct store *store, struct error *error);

/* Commits, syncs the journal, replaces the HDF5 file unless results is NULL or the lease was lost,
 * gives up the lease and frees the store. */
bool store_close(struct store *store, const struct results *results, struct error *error);

#endif
