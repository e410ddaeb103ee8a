#include "coordinator/aggregate/write/pivot.h"

#include "coordinator/aggregate/write/cells.h"

struct frame_columns pivot_metrics(const struct dataset *dataset, const char *const *patterns) {
    struct frame_columns matched = {0}, metrics = {0};
    frame_match(&dataset->frame, patterns, &matched);
    for (size_t i = 0; i < matched.count; i++)
        if (matched.at[i]->loaded && matched.at[i]->info.role == COLUMN_PLAIN)
            vec_push(&metrics, matched.at[i]);
    free(matched.at);
    return metrics;
}

static void split_keys(const struct dataset *dataset, struct frame_columns *down,
                       struct frame_columns *across) {
    const struct frame_columns *keys = &dataset->experiments.columns;
    struct frame_columns pivoted = {0};
    frame_match(&dataset->frame, COLUMNS_LIST(dataset->options, column_keys), &pivoted);
    for (size_t i = 0; i < keys->count; i++) {
        struct frame_columns *side = down;
        for (size_t j = 0; j < pivoted.count; j++)
            side = pivoted.at[j] == keys->at[i] ? across : side;
        vec_push(side, keys->at[i]);
    }
    free(pivoted.at);
}

static bool has_value(const struct frame_column *metric, struct part part) {
    for (size_t i = 0; i < part.count; i++)
        if (metric->derived ? !isnan(metric->numbers[part.rows[i]])
                            : *frame_text(metric, part.rows[i]) != '\0')
            return true;
    return false;
}

/* One of the table's columns: a metric, for one part of the rows. */
struct pivot_column {
    const struct frame_column *metric;
    size_t part;
};

struct pivot_columns {
    struct pivot_column *at;
    size_t count, capacity;
};

static void add_columns(const struct frame_column *metric, const struct partition *across,
                        struct pivot_columns *columns, struct table *table) {
    for (size_t i = 0; i < across->count; i++) {
        struct part part = partition_part(across, i);
        if (!has_value(metric, part))
            continue;
        char *label = cells_label(&across->columns, part.rows[0]);
        char *name = *label ? text_format("%s (%s)", metric->name, label) : text_copy(metric->name);
        table_add_column(table, name, cells_style(metric->name));
        vec_push(columns, (struct pivot_column){metric, i});
        free(name);
        free(label);
    }
}

static void add_rows(const struct partition *down, const struct partition *across,
                     const struct pivot_columns *columns, struct table *table) {
    const size_t **row_of = memory_new(across->count, sizeof *row_of);
    for (size_t i = 0; i < down->count; i++) {
        struct part line = partition_part(down, i);
        cells_add_row(table, &down->columns, line.rows[0]);
        for (size_t j = 0; j < line.count; j++)
            row_of[across->part_of[line.rows[j]]] = &line.rows[j];
        for (size_t j = 0; j < columns->count; j++) {
            const size_t *row = row_of[columns->at[j].part];
            if (row)
                cells_add(table, columns->at[j].metric, *row);
            else
                table_add_number(table, NAN);
        }
        for (size_t j = 0; j < line.count; j++)
            row_of[across->part_of[line.rows[j]]] = NULL;
    }
    free(row_of);
}

bool pivot_table(const struct dataset *dataset, const struct frame_columns *metrics,
                 struct table *table, struct error *error) {
    struct frame_columns down_keys = {0}, across_keys = {0};
    split_keys(dataset, &down_keys, &across_keys);
    struct partition down = PARTITION_BY(&dataset->frame, &dataset->model, &down_keys);
    struct partition across = PARTITION_BY(&dataset->frame, &across_keys);
    struct pivot_columns columns = {0};
    table->name_columns = down.columns.count;
    cells_add_names(table, &down.columns);
    bool ok = true;
    for (size_t i = 0; ok && i < metrics->count; i++) {
        add_columns(metrics->at[i], &across, &columns, table);
        ok = cells_check_size(down.count, columns.count,
                              "name fewer --column-keys, or fewer metrics in --report-on", error);
    }
    if (ok)
        add_rows(&down, &across, &columns, table);
    free(columns.at);
    partition_free(&across);
    partition_free(&down);
    free(across_keys.at);
    free(down_keys.at);
    return ok;
}
