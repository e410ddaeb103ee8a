/* Reads our own results as a report, with a row for each curve that counts. */
#ifndef BATCHSWEEP_AGGREGATE_READ_RESULTS_H
#define BATCHSWEEP_AGGREGATE_READ_RESULTS_H

#include "coordinator/aggregate/intake.h"
#include "coordinator/store/results.h"

/* Settles the results first. `name` stands for their files in messages. */
bool read_results(struct intake *intake, const char *name, struct results *results,
                  struct error *error);

#endif
