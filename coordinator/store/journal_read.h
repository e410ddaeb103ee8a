/* Reads a journal, whose form journal.h describes. */
#ifndef BATCHSWEEP_STORE_JOURNAL_READ_H
#define BATCHSWEEP_STORE_JOURNAL_READ_H

#include "coordinator/store/results.h"

/* What the reader saw of the file. */
struct journal_state {
    struct series_source *source; /* borrowed from the results */
    int64_t bytes;
    size_t records; /* with those that later ones replaced */
    size_t damaged_lines, first_damaged_line;
    bool torn;           /* its last line has no line break */
    bool lacks_outlines; /* an earlier release wrote long series without them */
};

/* Puts the valid entries into the results, which take over the descriptor to read series from.
 * Unless it is `thorough`, it skips the lines that have an outline, and so misses damage in them.
 * Fails only if the file cannot be read, has a newer format, or is not a journal. */
bool journal_read(int fd, const char *path, bool thorough, struct results *results,
                  struct journal_state *state, struct error *error);

#endif
