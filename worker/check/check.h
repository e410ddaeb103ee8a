/* Makes the untimed calls that the output check needs, and returns their rows. The verdict comes
 * later, from the stored rows (coordinator/analysis/output_rows.h).
 *
 * Once for each probe, every item runs alone, and the first runs twice. For each batch size, one
 * batch of those items runs. Only if its rows differ from those alone do more calls find out why:
 * the other items run twice too, the batch runs in another order, and a batch of copies runs. */
#ifndef BATCHSWEEP_CHECK_CHECK_H
#define BATCHSWEEP_CHECK_CHECK_H

#include "common/mpi/bodies.h"

/* Sends a request to the probe. The caller owns the reply. */
typedef struct reply *check_ask(void *probe, const struct call *call);

/* For a probe that gave this reply to `load`. NULL if it does not offer the check. */
struct check *check_new(check_ask *ask, void *probe, const struct reply *load);

/* The probe must have prepared the batch size. Returns a reply with `rows` and `differs`, or the
 * probe's failure. The caller owns it. */
struct reply *check_batch(struct check *check, int64_t batch);

void check_free(struct check *check);

#endif
