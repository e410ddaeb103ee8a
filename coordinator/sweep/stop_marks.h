/* Tells a stop from outside from a death that a point caused.
 *
 * A rank that gets SIGTERM, SIGINT or SIGHUP at once creates an empty file, its mark. A launcher
 * sends SIGTERM to the surviving ranks whatever ended the job, so a rank that died first is one
 * without a mark. SIGKILL may follow before any mark is made, and then nothing is concluded. */
#ifndef BATCHSWEEP_SWEEP_STOP_MARKS_H
#define BATCHSWEEP_SWEEP_STOP_MARKS_H

#include "common/records/records.h"
#include "coordinator/sweep/shard.h"

/* This process's FILE.d/signalled.RANK, or for a part a name like it. The caller frees it. */
char *stop_mark_path(const char *output, struct shard shard, int rank);

/* The paths of the marks that the run left. The next run of the same work removes them. */
struct strings stop_marks_find(const char *output, const struct run *run);
void stop_marks_remove(const char *output, const struct run *run);

enum stop_cause {
    STOP_FROM_OUTSIDE,
    STOP_UNEXPLAINED, /* the whole job vanished, as when a node fails or everything gets SIGKILL */
    STOP_RANK_DIED,
};

/* Why the `dead` run ended, as seen from one rank. For a gang's task the rank is negative, since
 * any may have been a member. `restart` is the run that asks, or NULL if a user started that. */
enum stop_cause stop_marks_cause(const struct strings *marks, const struct run *dead,
                                 const struct run *restart, int64_t rank);

#endif
