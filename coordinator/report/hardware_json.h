/* The hardware verdict as JSON, from which its text and its part of the page are made too. */
#ifndef BATCHSWEEP_REPORT_HARDWARE_JSON_H
#define BATCHSWEEP_REPORT_HARDWARE_JSON_H

#include "common/util/json.h"
#include "coordinator/report/hardware.h"

/* The verdict on each class but the reference, by an index from 0; NULL past the last. Its `models`
 * has a row for each workload, in their order. The caller owns it. */
cJSON *hardware_json(const struct hardware *hardware, size_t index);

#endif
