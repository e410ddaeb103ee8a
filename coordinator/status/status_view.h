/* Prints what `status` found. */
#ifndef BATCHSWEEP_STATUS_STATUS_VIEW_H
#define BATCHSWEEP_STATUS_STATUS_VIEW_H

#include "coordinator/output/format.h"
#include "coordinator/status/status.h"

/* `owner` is the live run's process, or NULL. */
void status_print(const struct sweep_status *status, const char *owner, enum format format,
                  FILE *out);

#endif
