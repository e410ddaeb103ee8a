/* Keeps a run's records in memory and in the journal. */
#ifndef BATCHSWEEP_SWEEP_RECORDER_H
#define BATCHSWEEP_SWEEP_RECORDER_H

#include "coordinator/sweep/refresh.h"

struct recorder {
    struct results *results; /* borrowed */
    struct store *store;     /* NULL in a smoke test, which stores nothing */
    struct run *run;         /* this run; the results own it once it has been added */
    struct refresh refresh;
    double next_summaries, next_catch_up;
    size_t summarized_points; /* how many there were at the last summaries */
};

/* Opens the result file, and reads it into the results. If it is to be `refreshed` during the run,
 * the path must outlive the recorder. */
bool recorder_open(struct recorder *recorder, const char *path, bool refreshed,
                   struct error *error);

/* Takes over a new record, and returns it as it is in the results. */
void *recorder_add(struct recorder *recorder, const struct record_type *type, void *record);

/* The same for a point, which gets its id, curve and run. */
void recorder_add_point(struct recorder *recorder, const struct curve *curve, struct point *point);

/* Journals a change to a record that is in the results. */
void recorder_update(struct recorder *recorder, const struct record_type *type, void *record);

/* Writes the additions and changes so far as one entry of the journal. */
bool recorder_commit(struct recorder *recorder, struct error *error);

/* Does what is due of the work that keeps a run in progress quick to read: it journals summaries,
 * and refreshes the HDF5 file. That takes a small, fixed share of the time. Call it often. */
void recorder_tend(struct recorder *recorder, bool trace, struct error *error);

/* Journals the verdicts and summaries of all points, once no curve is being searched. */
void recorder_summarize(struct recorder *recorder, struct error *error);

/* Writes the HDF5 file, and gives up the lease. */
bool recorder_close(struct recorder *recorder, struct error *error);

#endif
