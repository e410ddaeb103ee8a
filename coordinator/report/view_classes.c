#include "coordinator/report/view_classes.h"

#include <math.h>

#include "coordinator/report/json_rows.h"

static const struct metric {
    const char *title, *superlative;
    const char *key; /* in the JSON row of a size */
    double sign;     /* 1 if more is better */
} metrics[] = {
    {"items per second", "fastest", "throughput", 1},
    {"cost of a million items", "cheapest", "cost_per_million", -1},
    {"joules per item", "least energy", "joules_per_item", -1},
};

/* The best value on the class, which may have a decision for each of its devices. */
static double value_on(const struct decision *decisions, size_t count, const char *device_class,
                       const struct metric *metric) {
    double best = NAN;
    for (size_t i = 0; i < count; i++) {
        const struct rated_curve *winner = decisions[i].winner;
        if (!winner || !text_equal(winner->curve->device_class, device_class))
            continue;
        cJSON *row = json_row_of_size(winner, winner->recommendation.recommended);
        best = fmax(best, metric->sign * json_number(row, metric->key, NAN));
        cJSON_Delete(row);
    }
    return metric->sign * best;
}

/* Adds a row if two classes or more have a value for the workload of these decisions. */
static void add_workload(const struct strings *classes, const struct decision *decisions,
                         size_t count, const struct metric *metric, struct table *table) {
    double *values = memory_new(classes->count, sizeof *values);
    size_t known = 0, best = 0;
    for (size_t i = 0; i < classes->count; i++) {
        values[i] = value_on(decisions, count, classes->at[i], metric);
        if (!isnan(values[i]) && (!known++ || metric->sign * (values[i] - values[best]) > 0))
            best = i;
    }
    if (known > 1) {
        cJSON *row = json_row_of_curve(decisions->curves);
        table_add_row(table, row);
        cJSON_Delete(row);
        for (size_t i = 0; i < classes->count; i++)
            table_add_number(table, values[i]);
        table_add_text(table, classes->at[best]);
    }
    free(values);
}

void view_classes(const struct decisions *decisions, FILE *out) {
    const struct decision *all = decisions->list.at;
    size_t count = decisions->list.count;
    for (const struct metric *metric = metrics; metric < metrics + COUNT_OF(metrics); metric++) {
        struct table table = json_rows_table(decisions);
        for (size_t i = 0; i < decisions->classes.count; i++)
            table_add_column(&table, decisions->classes.at[i], STYLE_PLAIN);
        table_add_column(&table, metric->superlative, STYLE_PLAIN);
        for (size_t first = 0, end = 0; first < count; first = end) {
            while (end < count && rated_curve_same_task(all[first].curves, all[end].curves))
                end++;
            add_workload(&decisions->classes, &all[first], end - first, metric, &table);
        }
        table_print_titled(&table, out, "Classes side by side: %s", metric->title);
        table_free(&table);
    }
}
