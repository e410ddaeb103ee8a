/* Computes the fields that derive from the stored points, whatever order those arrived in. */
#ifndef BATCHSWEEP_ANALYSIS_FINALIZE_H
#define BATCHSWEEP_ANALYSIS_FINALIZE_H

#include "coordinator/store/results.h"

/* Runs the output check, then fills in each curve's best_batch and the fields after it, and whether
 * a finished curve is complete or failed. A second call changes nothing. */
void finalize_results(struct results *results);

/* Checks a curve's outputs against its own smallest batch only, while it is being searched. */
void finalize_curve_outputs(struct curve *curve);

#endif
