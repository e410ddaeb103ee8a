/* The output check's verdicts, from stored outputs alone.
 *
 * Each point is compared with its own curve, and with a reference: another curve of the same
 * computation. Points with rows are judged by output_rows.h, and the others by output_ends.h. The
 * check sets or clears `wrong` and `unchecked`, with their `message`, and the measured errors.
 *
 * Verdicts are stored with the points. A curve's `check_key` shows whether they still hold, and
 * outputs are read only if they may not. */
#ifndef BATCHSWEEP_ANALYSIS_OUTPUTS_H
#define BATCHSWEEP_ANALYSIS_OUTPUTS_H

#include "coordinator/analysis/verdict.h"

/* The curves are each other's candidates for the reference. `tolerance` replaces those of their
 * specs, unless it is NULL. `spare_open` leaves out each computation that has a partial curve,
 * because a search must not depend on how far other curves have come. */
void outputs_check(struct curve *const *curves, size_t count, const struct tolerance *tolerance,
                   bool spare_open);

/* Checks a curve against itself only, while it is being searched. *state starts as NULL. With it, a
 * later call judges only the points that the new ones can affect. */
struct outputs_watch;
void outputs_check_alone(struct curve *curve, struct outputs_watch **state);

/* Frees *state, which may be NULL, and sets it to NULL. */
void outputs_watch_free(struct outputs_watch **state);

#endif
