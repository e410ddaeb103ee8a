/* The journal: an append-only log of records, which keeps a run's results safe from a kill.
 *
 * A *record* is a run, device, curve, point, task or progress estimate, and has an id. An *entry*
 * is a list of records that count together or not at all, such as a point and its worker's next
 * task. After the line JOURNAL_HEADER and a version, the file has a line for each entry:
 *
 *     CHECKSUM [{"TYPE":RECORD},...]
 *
 * CHECKSUM is the hash of the JSON after it. Nothing is edited in place: a changed record is
 * appended again, and the reader keeps the last one of each type and id.
 *
 * The writer collects records in a *pending* entry, and writes that at the end of the last complete
 * line. So a kill or a full disk can only leave a *torn* last line, without its line break, which
 * the reader ignores and the next write overwrites. Any other line that fails its checksum is
 * *damaged*: the reader counts it, and uses the rest. Only the lease's owner may write.
 *
 * Series make up most of the file, and are read only when they are needed. A long line with series
 * is preceded by its *outline*: an entry that holds the same records, with the place of each series
 * instead of its numbers. A reader takes that and skips the line. A *summary* record changes the
 * verdict and the summary of a point, so that its series need not be written again. Both only save
 * time, so a reader that does not know them loses nothing.
 *
 * The *backlog* is the points that only the HDF5 file holds. Printing a night's series takes
 * minutes, so they are added to a new journal a few at a time. */
#ifndef BATCHSWEEP_STORE_JOURNAL_H
#define BATCHSWEEP_STORE_JOURNAL_H

#include "coordinator/store/journal_read.h"

struct journal;

/* Replaces the journal with one that holds each record once, but for the backlog, and keeps it open
 * for appending. The results must outlive it. NULL on failure, which leaves the old one as it was.
 */
struct journal *journal_create(const char *path, struct results *results, struct error *error);

/* Opens a journal that is neither torn nor damaged, and was just read into the results. NULL if it
 * cannot be written. */
struct journal *journal_continue(const char *path, const struct journal_state *state,
                                 struct results *results);

/* How many of the point's values are in the HDF5 file alone. */
size_t journal_lacks(const struct point *point);

/* Writes the next part of the backlog. */
bool journal_catch_up(struct journal *journal, struct error *error);

/* Adds the record, as it is now, to the pending entry. A point gets its summary. It must outlive
 * the journal, which may unload its series at any later append. */
void journal_note(struct journal *journal, const struct record_type *type, void *record);
bool journal_has_pending(const struct journal *journal);

/* Writes the pending entry, which must not be empty. On failure it stays pending. */
bool journal_append(struct journal *journal, struct error *error);

/* The caller syncs the file through this descriptor; appending and closing do not. */
int journal_fd(const struct journal *journal);

/* Accepts NULL. */
void journal_close(struct journal *journal);

#endif
