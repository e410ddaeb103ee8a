/* Reads a result file and the journal over it, for those who only look and for the writer alike. */
#ifndef BATCHSWEEP_STORE_LOAD_H
#define BATCHSWEEP_STORE_LOAD_H

#include "coordinator/store/results.h"

/* Fails on anything but a plain file or nothing, since reading a pipe or a device may never end. */
bool load_has_content(const char *path, bool *found, struct error *error);

/* Reads the HDF5 file into empty results. It may be absent or empty, as may the journal. */
bool load_file(const char *path, struct results *results, struct error *error);

/* Reads the journal of the result file over the results. Warns of damage, and says so. */
bool load_journal(const char *path, struct results *results, bool *damaged, struct error *error);

/* For results whose writer is known to be gone. */
void load_mark_killed(struct results *results);

#endif
