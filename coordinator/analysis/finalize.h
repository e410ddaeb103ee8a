/* Computes the fields that derive from the stored points, whatever order those arrived in. */
#ifndef BATCHSWEEP_ANALYSIS_FINALIZE_H
#define BATCHSWEEP_ANALYSIS_FINALIZE_H

#include "coordinator/analysis/verdict.h"
#include "coordinator/store/results.h"

/* Runs the output check, then fills in each curve's best_batch and the fields after it, and whether
 * a finished curve is complete or failed. A second call changes nothing. */
void finalize_results(struct results *results);

/* The same, with this tolerance in place of the specs', unless it is NULL. */
void finalize_with_tolerance(struct results *results, const struct tolerance *tolerance);

/* Checks a curve's outputs against its own only, while it is being searched. */
void finalize_curve_outputs(struct curve *curve);

#endif
