/* The spec's keys as a JSON Schema, in draft 7, which editors support best. */
#ifndef BATCHSWEEP_SPEC_SCHEMA_H
#define BATCHSWEEP_SPEC_SCHEMA_H

#include "common/records/strategy.h"
#include "common/util/json.h"

/* It describes a normalized spec. The caller owns it. */
cJSON *spec_json_schema(const struct spec_strategies *strategies);

#endif
