#include "coordinator/aggregate/write/summary.h"

#include <strings.h>

#include "coordinator/aggregate/write/cells.h"

static int by_name(const void *left, const void *right) {
    struct frame_column *const *a = left, *const *b = right;
    return strcasecmp((*a)->name, (*b)->name);
}

struct table summary_constants(const struct dataset *dataset) {
    const struct frame *frame = &dataset->frame;
    const struct frame_column *exporter = frame_find(frame, "exporter");
    struct frame_column **sorted =
        memory_copy(frame->columns.at, frame->columns.count, sizeof *sorted);
    qsort(sorted, frame->columns.count, sizeof *sorted, by_name);
    struct table table = {.name_columns = 1};
    table_add_keys(&table, "column value");
    for (size_t i = 0; i < frame->columns.count; i++) {
        const struct frame_column *column = sorted[i];
        const char *value = dataset_constant(dataset, column);
        bool is_key = column->info.role == COLUMN_KEY;
        if (!value || (is_key ? column == exporter : !*value))
            continue;
        table_add_text(&table, column->name);
        cells_add_text(&table, &column->info, value);
    }
    free(sorted);
    /* Reports from before the option `rtopt` were all run with the runtime's optimisations on. */
    if (frame_find(frame, "dynamic") && !frame_find(frame, "rtopt")) {
        table_add_text(&table, "rtopt");
        table_add_number(&table, 1);
    }
    return table;
}

struct statistics summary_statistics(const struct dataset *dataset, const struct partition *parts,
                                     unsigned sets) {
    struct statistics list = statistics_bind(&dataset->frame, sets, parts == &dataset->experiments);
    size_t kept = 0;
    for (size_t i = 0; i < list.count; i++)
        if (list.at[i].numbers ||
            list.at[i].statistic->set & (STATISTICS_MAIN | STATISTICS_BUCKETS))
            list.at[kept++] = list.at[i];
    list.count = kept;
    return list;
}

static struct table make_wide(const struct dataset *dataset, const struct partition *parts,
                              unsigned sets, bool labelled) {
    struct statistics list = summary_statistics(dataset, parts, sets);
    struct table table = {0};
    if (labelled)
        table_add_keys(&table, "experiment");
    else
        cells_add_names(&table, &parts->columns);
    table.name_columns = table.columns.count;
    for (size_t i = 0; i < list.count; i++)
        table_add_column(&table, list.at[i].statistic->name, list.at[i].statistic->style);
    for (size_t i = 0; i < parts->count; i++) {
        struct part part = partition_part(parts, i);
        if (labelled) {
            char *label = cells_label(&parts->columns, part.rows[0]);
            table_add_text(&table, *label ? label : "all");
            free(label);
        } else {
            cells_add_row(&table, &parts->columns, part.rows[0]);
        }
        for (size_t j = 0; j < list.count; j++)
            table_add_number(&table, statistic_value(&list.at[j], part));
    }
    free(list.at);
    return table;
}

struct table summary_wide(const struct dataset *dataset, const struct partition *parts,
                          unsigned sets) {
    return make_wide(dataset, parts, sets, false);
}

struct table summary_labelled(const struct dataset *dataset, unsigned sets) {
    return make_wide(dataset, &dataset->experiments, sets, true);
}

static const char *latest_date(const struct frame *frame, struct part part) {
    const char *latest = "";
    for (size_t i = 0; i < part.count; i++) {
        const char *date = dataset_date(frame, part.rows[i]);
        latest = strcmp(date, latest) > 0 ? date : latest;
    }
    return latest;
}

struct table summary_long(const struct dataset *dataset) {
    const struct frame *frame = &dataset->frame;
    const char *const *model = COLUMNS_LIST(dataset->options, model_columns);
    const struct frame_column *suite = model[1] ? frame_find(frame, model[0]) : NULL;
    struct frame_columns keys = {0};
    for (size_t i = 0; i < frame->columns.count; i++) {
        struct frame_column *column = frame->columns.at[i];
        if (column == suite || (column->info.role == COLUMN_KEY && column->tracker.value))
            vec_push(&keys, column);
    }
    struct statistics statistics = summary_statistics(dataset, &dataset->groups, STATISTICS_ALL);
    struct table table = {0};
    table_add_keys(&table, "latest_date");
    cells_add_names(&table, &keys);
    table_add_keys(&table, "metric value");
    for (size_t i = 0; i < dataset->groups.count; i++) {
        struct part part = partition_part(&dataset->groups, i);
        const char *date = latest_date(frame, part);
        for (size_t j = 0; j < statistics.count; j++) {
            table_add_text(&table, date);
            cells_add_row(&table, &keys, part.rows[0]);
            table_add_text(&table, statistics.at[j].statistic->name);
            table_add_number(&table, statistic_value(&statistics.at[j], part));
        }
    }
    free(statistics.at);
    free(keys.at);
    return table;
}
