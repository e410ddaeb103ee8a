/* The journal: a header line, then one line per entry, `CHECKSUM [{"TYPE":RECORD},...]`. A later
 * record replaces an earlier one of the same type and id. */
#ifndef BATCHSWEEP_STORE_JOURNAL_H
#define BATCHSWEEP_STORE_JOURNAL_H

#include <sys/types.h>

#include "common/util/text.h"
#include "coordinator/store/results.h"

#define JOURNAL_HEADER "batchsweep journal "

enum {
    JOURNAL_CHECKSUM_LENGTH = 16,
    JOURNAL_MAX_ENTRY_BYTES = 256 << 20
};

/* The lines that could not be used. A torn last line is not among them. */
struct journal_damage {
    size_t lines, first_line;
};

/* Each puts a journal's sound entries into the results. They fail only on one that cannot be read,
 * is of a newer format, or is no journal at all. */
bool journal_read(const char *path, struct results *results, struct journal_damage *damage,
                  struct error *error);
bool journal_parse(const char *bytes, size_t length, struct results *results,
                   struct journal_damage *damage, struct error *error);

/* A journal that is being written. */
struct journal {
    char *path;
    int fd;
    off_t length;      /* of the whole entries */
    struct text entry; /* what was noted since */
};

/* Replaces the journal with one that holds the results, and keeps it open. NULL on failure, which
 * leaves the old one as it was. */
struct journal *journal_create(const char *path, const struct results *results,
                               struct error *error);

void journal_note(struct journal *journal, const struct record_type *type, const void *record);

/* Appends what was noted as one entry. On failure that stays noted, for the next call. */
bool journal_append(struct journal *journal, struct error *error);

/* Does not sync. Accepts NULL. */
void journal_close(struct journal *journal);

#endif
