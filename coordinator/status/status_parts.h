/* The status of a sweep whose parts are queued, running and ended at the same time. */
#ifndef BATCHSWEEP_STATUS_STATUS_PARTS_H
#define BATCHSWEEP_STATUS_STATUS_PARTS_H

#include "coordinator/status/status.h"

/* Asks Slurm about each part, and puts their workers and times in place of the last run's. Does
 * nothing if there are no parts. They must outlive the status. */
void status_parts_add(const struct results *results, const struct latest_parts *parts, double now,
                      struct sweep_status *status);

#endif
