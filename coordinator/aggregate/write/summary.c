#include "coordinator/aggregate/write/summary.h"

#include <strings.h>

#include "coordinator/aggregate/compute/duplicates.h"
#include "coordinator/aggregate/write/cells.h"

static int by_name(const void *left, const void *right) {
    struct frame_column *const *a = left, *const *b = right;
    return strcasecmp((*a)->name, (*b)->name);
}

void summary_constants(const struct dataset *dataset, struct table *table) {
    const struct frame *frame = &dataset->frame;
    const struct frame_column *exporter = frame_find(frame, "exporter");
    struct frame_column **sorted =
        memory_copy(frame->columns.at, frame->columns.count, sizeof *sorted);
    qsort(sorted, frame->columns.count, sizeof *sorted, by_name);
    table_add_column(table, "column", STYLE_PLAIN);
    table_add_column(table, "value", STYLE_PLAIN);
    for (size_t i = 0; i < frame->columns.count; i++) {
        const struct frame_column *column = sorted[i];
        const char *value = dataset_constant(dataset, column);
        bool is_key = column->info.role == COLUMN_KEY;
        if (!value || (is_key ? column == exporter : !*value))
            continue;
        table_add_text(table, column->name);
        cells_add_text(table, &column->info, value);
    }
    free(sorted);
    /* Reports from before the option `rtopt` were all run with the runtime's optimisations on. */
    if (frame_find(frame, "dynamic") && !frame_find(frame, "rtopt")) {
        table_add_text(table, "rtopt");
        table_add_number(table, 1);
    }
}

static struct statistics applying(const struct dataset *dataset, const struct partition *parts,
                                  unsigned sets) {
    struct statistics statistics = {0};
    statistics_bind(&dataset->frame, sets, parts == &dataset->experiments, &statistics);
    size_t kept = 0;
    for (size_t i = 0; i < statistics.count; i++)
        if (statistic_applies(&statistics.at[i]))
            statistics.at[kept++] = statistics.at[i];
    statistics.count = kept;
    return statistics;
}

static void fill_wide(const struct dataset *dataset, const struct partition *parts, unsigned sets,
                      bool labelled, struct table *table) {
    struct statistics statistics = applying(dataset, parts, sets);
    if (labelled)
        table_add_column(table, "experiment", STYLE_PLAIN);
    else
        cells_add_names(table, &parts->columns);
    for (size_t i = 0; i < statistics.count; i++)
        table_add_column(table, statistics.at[i].statistic->name,
                         statistics.at[i].statistic->style);
    for (size_t i = 0; i < parts->count; i++) {
        struct part part = partition_part(parts, i);
        if (labelled) {
            char *label = cells_label(&parts->columns, part.rows[0]);
            table_add_text(table, *label ? label : "all");
            free(label);
        } else {
            cells_add_row(table, &parts->columns, part.rows[0]);
        }
        for (size_t j = 0; j < statistics.count; j++)
            table_add_number(table, statistic_value(&statistics.at[j], part));
    }
    free(statistics.at);
}

void summary_wide(const struct dataset *dataset, const struct partition *parts, unsigned sets,
                  struct table *table) {
    fill_wide(dataset, parts, sets, false, table);
}

void summary_labelled(const struct dataset *dataset, unsigned sets, struct table *table) {
    fill_wide(dataset, &dataset->experiments, sets, true, table);
}

static const char *latest_date(const struct frame *frame, struct part part) {
    const char *latest = "";
    for (size_t i = 0; i < part.count; i++) {
        const char *date = duplicates_date(frame, part.rows[i]);
        latest = strcmp(date, latest) > 0 ? date : latest;
    }
    return latest;
}

void summary_long(const struct dataset *dataset, struct table *table) {
    const struct frame *frame = &dataset->frame;
    const char *const *model = columns_model(dataset->options);
    const struct frame_column *suite = model[1] ? frame_find(frame, model[0]) : NULL;
    struct frame_columns keys = {0};
    for (size_t i = 0; i < frame->columns.count; i++) {
        struct frame_column *column = frame->columns.at[i];
        if (column == suite || (column->info.role == COLUMN_KEY && column->tracker.value))
            vec_push(&keys, column);
    }
    struct statistics statistics = applying(dataset, &dataset->groups, STATISTICS_ALL);
    table_add_column(table, "latest_date", STYLE_PLAIN);
    cells_add_names(table, &keys);
    table_add_column(table, "metric", STYLE_PLAIN);
    table_add_column(table, "value", STYLE_PLAIN);
    for (size_t i = 0; i < dataset->groups.count; i++) {
        struct part part = partition_part(&dataset->groups, i);
        const char *date = latest_date(frame, part);
        for (size_t j = 0; j < statistics.count; j++) {
            table_add_text(table, date);
            cells_add_row(table, &keys, part.rows[0]);
            table_add_text(table, statistics.at[j].statistic->name);
            table_add_number(table, statistic_value(&statistics.at[j], part));
        }
    }
    free(statistics.at);
    free(keys.at);
}
