/* The output check's verdicts, from stored outputs alone.
 *
 * Each point is compared with its own curve, and with a reference: another curve of the same
 * computation. Points with rows are judged by output_rows.h, and the others by output_ends.h. The
 * check sets or clears `wrong` and `unchecked`, with their `message`, and the measured errors. */
#ifndef BATCHSWEEP_ANALYSIS_OUTPUTS_H
#define BATCHSWEEP_ANALYSIS_OUTPUTS_H

#include "coordinator/analysis/verdict.h"

/* The curves are each other's candidates for the reference. `tolerance` replaces those of their
 * specs, unless it is NULL. */
void outputs_check(struct curve *const *curves, size_t count, const struct tolerance *tolerance);

#endif
