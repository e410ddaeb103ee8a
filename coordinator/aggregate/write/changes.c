#include "coordinator/aggregate/write/changes.h"

#include "coordinator/aggregate/compute/statistics.h"
#include "coordinator/aggregate/write/cells.h"

enum {
    NOW,
    BASE,
    SIDES
};

struct side {
    const struct frame *frame;
    struct frame_columns columns; /* the same on both sides, but NULL where one is missing */
    struct partition parts;
    struct statistics statistics;
};

/* Adds one side's columns to both sides, skipping those already there. */
static void share_columns(struct side sides[SIDES], size_t from,
                          const struct frame_columns *columns) {
    for (size_t i = 0; i < columns->count; i++) {
        struct frame_column *column = columns->at[i];
        bool known = false;
        for (size_t j = 0; j < sides[from].columns.count; j++)
            known |= sides[from].columns.at[j] == column;
        if (known)
            continue;
        vec_push(&sides[from].columns, column);
        vec_push(&sides[!from].columns, frame_find(sides[!from].frame, column->name));
    }
}

static const struct frame_column *either_column(const struct side sides[SIDES], size_t index) {
    return sides[NOW].columns.at[index] ? sides[NOW].columns.at[index]
                                        : sides[BASE].columns.at[index];
}

static void add_pair(const struct side sides[SIDES], const struct part parts[SIDES],
                     struct table *table) {
    size_t named = parts[NOW].count ? NOW : BASE;
    for (size_t i = 0; parts[named].count && i < sides[NOW].statistics.count; i++) {
        double value = statistic_value(&sides[NOW].statistics.at[i], parts[NOW]);
        double base = statistic_value(&sides[BASE].statistics.at[i], parts[BASE]);
        if (isnan(value) && isnan(base))
            continue;
        for (size_t j = 0; j < sides[named].columns.count; j++)
            cells_add_text(table, &either_column(sides, j)->info,
                           frame_text(sides[named].columns.at[j], parts[named].rows[0]));
        table_add_text(table, sides[NOW].statistics.at[i].statistic->name);
        table_add_number(table, base);
        table_add_number(table, value);
        table_add_number(table, value - base);
    }
}

static void add_pairs(const struct side sides[SIDES], struct table *table) {
    const struct partition *now = &sides[NOW].parts, *base = &sides[BASE].parts;
    struct part *unmatched = memory_new(base->count, sizeof *unmatched);
    struct map by_key = {0};
    struct text key = {0};
    for (size_t i = 0; i < base->count; i++) {
        unmatched[i] = partition_part(base, i);
        map_put(&by_key, partition_key(&base->columns, unmatched[i].rows[0], &key), &unmatched[i]);
    }
    for (size_t i = 0; i < now->count; i++) {
        struct part parts[SIDES] = {partition_part(now, i)};
        struct part *match =
            map_get(&by_key, partition_key(&now->columns, parts[NOW].rows[0], &key));
        if (match) {
            parts[BASE] = *match;
            match->count = 0;
        }
        add_pair(sides, parts, table);
    }
    for (size_t i = 0; i < base->count; i++)
        add_pair(sides, (struct part[SIDES]){[BASE] = unmatched[i]}, table);
    free(key.data);
    map_free(&by_key);
    free(unmatched);
}

struct table changes_table(const struct dataset *dataset, const struct dataset *baseline,
                           bool by_model, unsigned sets) {
    const struct dataset *datasets[SIDES] = {dataset, baseline};
    struct side sides[SIDES] = {{.frame = &dataset->frame}, {.frame = &baseline->frame}};
    for (size_t i = 0; i < SIDES; i++)
        share_columns(sides, i, by_model ? &datasets[i]->model : &datasets[i]->suite);
    for (size_t i = 0; i < SIDES; i++)
        share_columns(sides, i, &datasets[i]->experiments.columns);
    for (size_t i = 0; i < SIDES; i++) {
        sides[i].parts = PARTITION_BY(sides[i].frame, &sides[i].columns);
        sides[i].statistics = statistics_bind(sides[i].frame, sets, false);
    }
    struct table table = {.name_columns = sides[NOW].columns.count + 1};
    for (size_t i = 0; i < sides[NOW].columns.count; i++)
        table_add_column(&table, either_column(sides, i)->name, STYLE_PLAIN);
    table_add_keys(&table, "metric baseline value difference");
    add_pairs(sides, &table);
    for (size_t i = 0; i < SIDES; i++) {
        partition_free(&sides[i].parts);
        free(sides[i].columns.at);
        free(sides[i].statistics.at);
    }
    return table;
}
