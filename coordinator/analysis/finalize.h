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

/* Brings only the points' verdicts and summaries up to date, so that a reader needs no series. See
 * outputs_check for `spare_open`. */
void finalize_summaries(struct results *results, bool spare_open);

/* Checks a curve's outputs against its own only, as a search sees them. */
void finalize_curve_outputs(struct curve *curve);

/* Takes back the `wrong` verdicts that came from other curves, which a search does not see. */
void finalize_for_search(struct results *results);

#endif
