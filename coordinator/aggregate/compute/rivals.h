/* The formulas that compare a row with the others of its model and setting. */
#ifndef BATCHSWEEP_AGGREGATE_COMPUTE_RIVALS_H
#define BATCHSWEEP_AGGREGATE_COMPUTE_RIVALS_H

#include "coordinator/aggregate/compute/dataset.h"

/* Adds speedup_script, speedup_inductor and status_control_flow, and the speedups of the models
 * that every rival ran: speedup_common, of the suite's rivals, and speedup_common_overall. */
void rivals_add_columns(struct dataset *dataset);

#endif
