/* Prints the plans of `capacity`. */
#ifndef BATCHSWEEP_CAPACITY_CAPACITY_VIEW_H
#define BATCHSWEEP_CAPACITY_CAPACITY_VIEW_H

#include "coordinator/capacity/capacity.h"
#include "coordinator/output/format.h"

/* The disclaimer under the plans. */
extern const char capacity_scope[];

/* What `--format json` prints. The caller owns it. */
cJSON *capacity_json(const struct capacity *capacity);

void capacity_print(const struct capacity *capacity, enum format format, FILE *out);

#endif
