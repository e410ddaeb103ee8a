/* A judged curve as JSON, from which the tables and the page are also made. */
#ifndef BATCHSWEEP_HISTORY_HISTORY_ROWS_H
#define BATCHSWEEP_HISTORY_HISTORY_ROWS_H

#include "common/util/json.h"
#include "coordinator/history/history.h"

/* The caller owns each. The first lacks `runs`, which is most of the second. */
cJSON *history_row_summary(const struct curve_history *curve);
cJSON *history_row(const struct curve_history *curve);

#endif
