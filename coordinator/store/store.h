/* A result file and its folder FILE.d, which holds the journal, the lease and any parts. Any number
 * of processes may read them. Only the process that holds the lease may write. */
#ifndef BATCHSWEEP_STORE_STORE_H
#define BATCHSWEEP_STORE_STORE_H

#include "coordinator/store/results.h"

/* Adds the records of the file, its journal and its parts, one of which must exist, to the results.
 * Of two copies of a record the newer stays. A `running` run without a live lease is read as
 * `killed`. Writes nothing, works during a run, and warns of damaged journal lines and of missing
 * parts. Series are mostly left on disk (series.h), so only the second form is sure to notice
 * damage among them. It leaves the warning of missing parts to its caller. */
bool store_read(const char *path, struct results *results, struct error *error);
bool store_read_thoroughly(const char *path, struct results *results, struct error *error);

/* The two halves of store_read. The second accepts a path without results, and does not warn of
 * what is missing. */
bool store_check_present(const char *path, struct error *error);
bool store_read_quietly(const char *path, struct results *results, struct error *error);

/* Whether a journal or a part, if only a queued one, shows that the name is taken, even before the
 * file is written. */
bool store_has_records_beside(const char *path);

/* A result file whose lease this process holds. */
struct store;

/* Takes the lease for a short while, in which other writers wait. Refuses the same paths as
 * store_open. NULL on failure. */
struct store *store_hold(const char *path, struct error *error);

/* Replaces the held HDF5 file and its journal, if it has one, and removes its closed parts. Refuses
 * if the results lack any of their records. Keeps what users have added to that file and to the
 * `inputs`. */
bool store_replace(struct store *store, struct results *results, const struct strings *inputs,
                   struct error *error);

/* Releases the lease and frees the store. Accepts NULL. */
void store_release(struct store *store);

/* The three steps above, in one. */
bool store_write(const char *path, struct results *results, const struct strings *inputs,
                 struct error *error);

/* The live run that owns the file, as in "process 12 on node07, Slurm job 345", which the caller
 * frees; NULL if there is none. It neither waits nor writes. */
char *store_owner(const char *path);

/* Whether store_open would accept the path, apart from the lease. Writes nothing. */
bool store_check_output(const char *path, struct error *error);

/* Takes the lease, and puts the stored records into empty results, which must outlive the store.
 * Earlier `running` runs become `killed`, and parts are gathered. NULL on failure. A path that
 * cannot be written, is not a result file, or belongs to a live run is bad input, and is left
 * unchanged. */
struct store *store_open(const char *path, struct results *results, struct error *error);

/* Adds a record of the results, as it is now, to the next journal entry. A later commit may unload
 * a point's series. */
void store_note(struct store *store, const struct record_type *type, void *record);

/* Notes the verdicts and summaries of the curve's points that have changed. */
void store_note_summaries(struct store *store, const struct curve *curve);

/* Appends the noted records, if any, as one entry, so that a reader sees all or none. Also fails if
 * a sync has failed or the lease was lost. After a failed write the records stay noted. */
bool store_commit(struct store *store, struct error *error);

/* Commits, and gives the journal a few more of the points that only the HDF5 file holds. */
bool store_catch_up(struct store *store, struct error *error);

/* Moves another file in place of the HDF5 file. It must hold all that the old one does. */
bool store_install(struct store *store, const char *from, struct error *error);

/* Commits, syncs the journal, releases the lease and frees the store. Unless results is NULL, it
 * also replaces the HDF5 file, if that lacks anything and no other run has taken it over. */
bool store_close(struct store *store, struct results *results, struct error *error);

#endif
