/* Derives what follows from the stored points, so that their order of arrival never matters. */
#ifndef BATCHSWEEP_ANALYSIS_FINALIZE_H
#define BATCHSWEEP_ANALYSIS_FINALIZE_H

#include "coordinator/store/results.h"

/* Runs the output check, which sets or clears each point's `wrong`, and fills in each curve's
 * answer: best_batch and the fields after it, and whether a finished one is complete or failed.
 * A second call changes nothing. */
void finalize_results(struct results *results);

/* The part of the output check that needs one curve alone, for use while it is being searched. */
void finalize_curve_outputs(struct curve *curve);

#endif
