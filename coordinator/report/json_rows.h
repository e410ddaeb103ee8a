/* The report's facts as JSON objects, from which every view of it takes its columns. A value that
 * is not known is null. The caller owns each object. */
#ifndef BATCHSWEEP_REPORT_JSON_ROWS_H
#define BATCHSWEEP_REPORT_JSON_ROWS_H

#include "common/util/json.h"
#include "coordinator/analysis/remarks.h"

cJSON *facts_of_decision(const struct decision *decision);

/* A curve's identity and answer, without its points. */
cJSON *facts_of_curve(const struct contender *contender);

cJSON *facts_of_point(const struct contender *contender, const struct point *point);

/* A usable batch size, with its points pooled. */
cJSON *facts_of_size(const struct contender *contender, const struct pooled *size);

cJSON *facts_of_remarks(const struct remark_group *group);

#endif
