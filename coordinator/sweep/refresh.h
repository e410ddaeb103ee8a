/* Refreshes the HDF5 file during a run, so that other programs can read a night in progress.
 *
 * A child process runs `batchsweep merge` from the file and its journal into FILE.d/refresh/, and
 * rank 0 only renames the outcome. So no worker waits for it, and it shares no state with the run.
 */
#ifndef BATCHSWEEP_SWEEP_REFRESH_H
#define BATCHSWEEP_SWEEP_REFRESH_H

#include <sys/stat.h>

#include "coordinator/store/store.h"

struct refresh {
    struct store *store; /* borrowed, like the path */
    const char *path;
    pid_t child;        /* 0 if there is none */
    struct stat before; /* the file when the child began */
    size_t points;      /* how many the run had then */
    double opened, began, next;
    double starting_s; /* how long it took to start the child */
    bool warned;
};

struct refresh refresh_make(struct store *store, const char *path, size_t points);

/* Starts a refresh if one is due and there are more points, or ends one. It never waits. A failure
 * is only warned of, because the journal has the results. */
void refresh_tend(struct refresh *refresh, size_t points, bool trace);

/* Ends a child that is still running, and removes its files. */
void refresh_stop(struct refresh *refresh);

#endif
