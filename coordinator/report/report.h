/* The report: what to deploy, each curve's best batch size, and what went wrong. The curves must be
 * finalized. */
#ifndef BATCHSWEEP_REPORT_REPORT_H
#define BATCHSWEEP_REPORT_REPORT_H

#include "coordinator/analysis/decision.h"
#include "coordinator/output/format.h"

/* `points` prints batch sizes by backend instead of the decisions. JSON always holds both. */
void report_print(const struct decisions *decisions, bool points, enum format format, FILE *out);

/* STATUS_FINDING if a curve has failed, or is stranded. */
enum status report_status(const struct decisions *decisions);

#endif
