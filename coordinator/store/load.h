/* The steps of reading a result file and its journal, which readers and the writer share. */
#ifndef BATCHSWEEP_STORE_LOAD_H
#define BATCHSWEEP_STORE_LOAD_H

#include "coordinator/store/journal_read.h"

/* Refuses anything but a regular file, because reading a pipe or a device may never end. */
bool load_has_content(const char *path, bool *found, struct error *error);

/* Each takes the result file's path, and accepts a file that is absent or empty. A `thorough` read
 * looks for damage among the series too. load_file needs empty results. */
bool load_file(const char *path, bool thorough, struct results *results, struct error *error);
bool load_journal(const char *path, bool thorough, struct results *results,
                  struct journal_state *state, struct error *error);

void load_warn_of_damage(const char *path, const struct journal_state *state);

/* Makes the `running` runs `killed`, and counts them. */
size_t load_mark_killed(struct results *results);

#endif
