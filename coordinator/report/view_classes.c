/* For people: the device classes side by side. */
#include <math.h>

#include "coordinator/report/json_rows.h"
#include "coordinator/report/views.h"

static const struct text_table_column task_columns[] = {VIEW_TASK_COLUMNS, {0}};

struct measure {
    const char *title, *superlative;
    const char *key; /* in a size's facts */
    double sign;     /* 1 if more is better */
};

static const struct measure measures[] = {
    {"Classes side by side: items per second", "fastest", "throughput", 1},
    {"Classes side by side: cost of a million items", "cheapest", "cost_per_million", -1},
    {"Classes side by side: joules per item", "thriftiest", "joules_per_item", -1},
};

/* The best on the class, which may have a decision for each device. */
static double value_on(const struct decision *decisions, size_t count, const char *device_class,
                       const struct measure *measure) {
    double best = NAN;
    for (size_t i = 0; i < count; i++) {
        const struct rated_curve *winner = decisions[i].winner;
        if (!winner || !view_is_on(&decisions[i], device_class))
            continue;
        cJSON *json_row = json_row_of_size(winner, winner->recommendation.recommended);
        best = fmax(best, measure->sign * json_number(json_row, measure->key, NAN));
        cJSON_Delete(json_row);
    }
    return measure->sign * best;
}

/* Adds a row if two classes or more have a value for the task. */
static void add_task(const struct report *report, const struct decision *decisions, size_t count,
                     const struct measure *measure, struct table *table) {
    const struct strings *classes = &report->decisions.classes;
    double *values = memory_new(classes->count, sizeof *values);
    size_t known = 0, best = 0;
    for (size_t i = 0; i < classes->count; i++) {
        values[i] = value_on(decisions, count, classes->at[i], measure);
        if (!isnan(values[i]) && (!known++ || measure->sign * (values[i] - values[best]) > 0))
            best = i;
    }
    if (known > 1) {
        view_add_cells(report, table, task_columns, json_row_of_curve(decisions->curves));
        for (size_t i = 0; i < classes->count; i++)
            table_add_number(table, values[i]);
        table_add_text(table, classes->at[best]);
    }
    free(values);
}

void view_classes(const struct report *report, FILE *out) {
    const struct decision *all = report->decisions.list.at;
    size_t count = report->decisions.list.count;
    for (size_t m = 0; m < COUNT_OF(measures); m++) {
        struct table table = {0};
        text_table_add_columns(&table, task_columns);
        for (size_t i = 0; i < report->decisions.classes.count; i++)
            table_add_column(&table, report->decisions.classes.at[i], STYLE_PLAIN);
        table_add_column(&table, measures[m].superlative, STYLE_PLAIN);
        for (size_t first = 0, end = 0; first < count; first = end) {
            while (end < count && rated_curve_same_task(all[first].curves, all[end].curves))
                end++;
            add_task(report, &all[first], end - first, &measures[m], &table);
        }
        text_table_print(measures[m].title, &table, task_columns, VIEW_TASK_KEYS, out);
        table_free(&table);
    }
}
