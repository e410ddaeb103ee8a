/* Prints what `status` found. */
#ifndef BATCHSWEEP_STATUS_STATUS_VIEW_H
#define BATCHSWEEP_STATUS_STATUS_VIEW_H

#include "coordinator/output/format.h"
#include "coordinator/status/activity.h"
#include "coordinator/status/status.h"

void status_print(const struct sweep_status *status, const struct activity *activity,
                  enum format format, FILE *out);

#endif
