/* Prints the device time of each class, and the --time to ask Slurm for. */
#ifndef BATCHSWEEP_ESTIMATE_ESTIMATE_VIEW_H
#define BATCHSWEEP_ESTIMATE_ESTIMATE_VIEW_H

#include "coordinator/estimate/estimate.h"
#include "coordinator/output/format.h"

void estimate_print(const struct estimates *estimates, enum format format, FILE *out);

#endif
