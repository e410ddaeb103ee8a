/* Keeps a run's records in memory and in the journal. */
#ifndef BATCHSWEEP_SWEEP_RECORDER_H
#define BATCHSWEEP_SWEEP_RECORDER_H

#include "coordinator/store/store.h"

struct recorder {
    struct results *results; /* borrowed */
    struct store *store;     /* NULL in a smoke test, which stores nothing */
    struct run *run;         /* this run; the results own it once it has been added */
};

/* Takes over a new record, and returns it as it is in the results. */
void *recorder_add(struct recorder *recorder, const struct record_type *type, void *record);

/* The same for a point, which gets its id, curve and run. */
void recorder_add_point(struct recorder *recorder, const struct curve *curve, struct point *point);

/* Journals a change to a record that is in the results. */
void recorder_update(struct recorder *recorder, const struct record_type *type, const void *record);

/* Writes the additions and changes so far as one entry of the journal. */
bool recorder_commit(struct recorder *recorder, struct error *error);

#endif
