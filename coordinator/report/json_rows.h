/* The report's facts as JSON objects, from which every view of it takes its columns. A value that
 * is not known is null. The caller owns each object. */
#ifndef BATCHSWEEP_REPORT_JSON_ROWS_H
#define BATCHSWEEP_REPORT_JSON_ROWS_H

#include "common/util/json.h"
#include "coordinator/analysis/remarks.h"

cJSON *json_row_of_decision(const struct decision *decision);

/* A curve's identity and answer, without its points. */
cJSON *json_row_of_curve(const struct rated_curve *rated);

cJSON *json_row_of_point(const struct rated_curve *rated, const struct point *point);

/* A usable batch size, with its points pooled. */
cJSON *json_row_of_size(const struct rated_curve *rated, const struct batch_stats *size);

cJSON *json_row_of_remarks(const struct remark_group *group);

#endif
