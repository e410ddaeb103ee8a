/* The keys that the report's rows have only for a curve that generates text. For another curve,
 * these add nothing. */
#ifndef BATCHSWEEP_REPORT_JSON_TOKENS_H
#define BATCHSWEEP_REPORT_JSON_TOKENS_H

#include "coordinator/analysis/decision.h"

/* Its two budgets, and the size at which its memory ran out. */
void json_tokens_put_curve(cJSON *row, const struct rated_curve *rated);

/* The size may be NULL. */
void json_tokens_put_size(cJSON *row, const struct rated_curve *rated,
                          const struct batch_stats *size);
void json_tokens_put_point(cJSON *row, const struct rated_curve *rated, const struct point *point);

#endif
