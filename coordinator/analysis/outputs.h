/* The output check, from stored outputs alone.
 *
 * A point stores the outputs of its batch's first and last item. A curve's reference is, for each
 * item, its smallest batch with finite outputs. Each point is compared with its own curve's
 * reference, and with that of the baseline: the baseline backend's most precise curve of the same
 * computation. The check sets or clears the point's `wrong`, `discrepancy` and `message`. */
#ifndef BATCHSWEEP_ANALYSIS_OUTPUTS_H
#define BATCHSWEEP_ANALYSIS_OUTPUTS_H

#include "common/records/records.h"

/* The curves are each other's candidates for the baseline. */
void outputs_check(struct curve *const *curves, size_t count);

#endif
