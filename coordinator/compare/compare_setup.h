/* Which drivers, libraries and devices differ between the two sides of a comparison. */
#ifndef BATCHSWEEP_COMPARE_COMPARE_SETUP_H
#define BATCHSWEEP_COMPARE_COMPARE_SETUP_H

#include "common/util/json.h"
#include "coordinator/compare/compare.h"

/* Appends a JSON row for each difference. */
void compare_setup_add_rows(const struct comparison *comparison, cJSON *rows);

#endif
