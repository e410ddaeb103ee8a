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
 * *damaged*: the reader counts it, and uses the rest. Each run starts by writing a new journal with
 * every record once, and renames that over the old one. Only the lease's owner may write. */
#ifndef BATCHSWEEP_STORE_JOURNAL_H
#define BATCHSWEEP_STORE_JOURNAL_H

#include <stdio.h>

#include "coordinator/store/results.h"

#define JOURNAL_HEADER "batchsweep journal "

struct journal_damage {
    size_t lines, first_line;
};

/* Puts the valid entries into the results. Fails only if the file cannot be read, has a newer
 * format, or is not a journal. */
bool journal_read(FILE *file, struct results *results, struct journal_damage *damage,
                  struct error *error);

struct journal;

/* Replaces the journal with one that holds the results, and keeps it open for appending. NULL on
 * failure, which leaves the old one as it was. */
struct journal *journal_create(const char *path, const struct results *results,
                               struct error *error);

/* Adds a copy of the record to the pending entry. */
void journal_note(struct journal *journal, const struct record_type *type, const void *record);
bool journal_has_pending(const struct journal *journal);

/* Writes the pending entry, which must not be empty. On failure it stays pending. */
bool journal_append(struct journal *journal, struct error *error);

/* The caller syncs the file through this descriptor; appending and closing do not. */
int journal_fd(const struct journal *journal);

/* Accepts NULL. */
void journal_close(struct journal *journal);

#endif
