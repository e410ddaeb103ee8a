/* A result file and its folder FILE.d, which holds the journal and the lease. Any number of
 * processes may read them. Only the process that holds the lease may write. */
#ifndef BATCHSWEEP_STORE_STORE_H
#define BATCHSWEEP_STORE_STORE_H

#include "coordinator/store/results.h"

/* Adds the records of the file and its journal, one of which must exist, to the results. Of two
 * copies of a record the newer stays. A `running` run without a live lease is read as `killed`.
 * Writes nothing, works during a run, and warns of damaged journal lines. */
bool store_read(const char *path, struct results *results, struct error *error);

/* Takes the lease, and replaces the HDF5 file and its journal, if it has one. Refuses the same
 * paths as store_open, and a file with any record that the results lack. */
bool store_write(const char *path, const struct results *results, struct error *error);

/* The live run that owns the file, as in "process 12 on node07, Slurm job 345", which the caller
 * frees; NULL if there is none. It neither waits nor writes. */
char *store_owner(const char *path);

/* Whether store_open would accept the path, apart from the lease. Writes nothing. */
bool store_check_output(const char *path, struct error *error);

/* A result file that is open for writing. */
struct store;

/* Takes the lease, adds the stored records to the results, and rewrites the journal to hold them
 * all. Earlier `running` runs become `killed`. NULL on failure. A path that cannot be written, is
 * not a result file, or belongs to a live run is bad input, and is left unchanged. */
struct store *store_open(const char *path, struct results *results, struct error *error);

/* Adds a copy of the record to the next journal entry. */
void store_note(struct store *store, const struct record_type *type, const void *record);

/* Appends the noted records, if any, as one entry, so that a reader sees all or none. Also fails if
 * a sync has failed or the lease was lost. After a failed write the records stay noted. */
bool store_commit(struct store *store, struct error *error);

/* Commits, syncs the journal, replaces the HDF5 file unless results is NULL or the lease was lost,
 * releases the lease and frees the store. */
bool store_close(struct store *store, const struct results *results, struct error *error);

#endif
