/* The report's JSON rows, from which its tables, its CSV and its page also take their values. An
 * unknown value is null. The caller owns each row. */
#ifndef BATCHSWEEP_REPORT_JSON_ROWS_H
#define BATCHSWEEP_REPORT_JSON_ROWS_H

#include "coordinator/analysis/remarks.h"
#include "coordinator/output/table.h"

cJSON *json_row_of_decision(const struct decision *decision);
cJSON *json_row_of_curve(const struct rated_curve *rated); /* without its points */
cJSON *json_row_of_point(const struct rated_curve *rated, const struct point *point);
cJSON *json_row_of_size(const struct rated_curve *rated, const struct batch_stats *size);
cJSON *json_row_of_device(const struct device *device);
cJSON *json_row_of_remarks(const struct remark_group *group);

/* A short row: which of a decision's curves, at which size, and how fast. */
cJSON *json_row_of_alternative(const struct rated_curve *rated, const struct batch_stats *size);

/* NULL unless both ends are finite. */
cJSON *json_rows_interval(double low, double high);

/* Adds the axes that compete for a recommendation, or the others. The curve may be NULL. */
void json_rows_put_axes(cJSON *row, const struct rated_curve *rated, bool competing);

/* Adds a column for each variant axis that competes for a recommendation, or that does not. */
void json_rows_add_axis_columns(struct table *table, bool competing);

/* Starts a text table with the columns that name a workload: the model, the axes that do not
 * compete and, if any curve ran on a gang, the GPU count. */
struct table json_rows_table(const struct decisions *decisions);

#endif
