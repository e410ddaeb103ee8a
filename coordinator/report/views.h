/* The report's views, a file for each. Only report.c and the views themselves call these. */
#ifndef BATCHSWEEP_REPORT_VIEWS_H
#define BATCHSWEEP_REPORT_VIEWS_H

#include "coordinator/output/text_table.h"
#include "coordinator/report/report.h"

/* The sheet columns that name a task, and their number. */
// clang-format off
#define VIEW_TASK_COLUMNS \
    {"model", "model", STYLE_PLAIN, HOIST_NEVER}, \
    {"dims", "dims", STYLE_PLAIN, HOIST_IF_ALL}, \
    {"gpus", "gpus", STYLE_PLAIN, HOIST_IF_ALL}
// clang-format on
enum {
    VIEW_TASK_KEYS = 3
};

/* view_export.c */
void view_json(const struct report *report, FILE *out);
void view_decisions_csv(const struct report *report, FILE *out);
void view_points_csv(const struct report *report, FILE *out);

/* view_decisions.c */
void view_decisions(const struct report *report, const char *device_class, FILE *out);
void view_legend(const struct report *report, FILE *out);
void view_curves(const struct report *report, const char *device_class, FILE *out);
void view_replaced(const struct report *report, FILE *out);

/* view_classes.c */
void view_classes(const struct report *report, FILE *out);

/* view_points.c: a table for each model that ran at several batch sizes. */
void view_sizes(const struct report *report, const char *device_class, FILE *out);

/* view_shapes.c: one table for all the others. */
void view_single_sizes(const struct report *report, const char *device_class, FILE *out);

/* view_remarks.c */
void view_remarks(const struct report *report, FILE *out);

static inline bool view_is_on(const struct decision *decision, const char *device_class) {
    return text_equal(decision->curves->curve->device_class, device_class);
}

/* As sheet_add_cells, but it takes over the facts, and leaves out a GPU count that says nothing. */
void view_add_cells(const struct report *report, struct table *table,
                    const struct text_table_column *columns, cJSON *json_row);

#endif
