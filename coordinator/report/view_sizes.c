/* For people: batch sizes by backend. */
#include <inttypes.h>
#include <math.h>

#include "coordinator/report/grid.h"
#include "coordinator/report/json_rows.h"
#include "coordinator/report/views.h"

struct metric {
    const char *key, *unit;
    enum number_style style;
};

enum {
    COMMON_METRICS = 2,  /* the rest are for models that move bytes */
    MAX_SIDE_BY_SIDE = 2 /* with more backends, each metric gets a table of its own */
};

static const struct metric metrics[] = {
    {"mean_ms", "ms", STYLE_PLAIN},
    {"throughput", "items/s", STYLE_PLAIN},
    {"message_bytes", "bytes", STYLE_BYTES},
    {"algbw_gb_s", "algbw GB/s", STYLE_PLAIN},
    {"busbw_gb_s", "busbw GB/s", STYLE_PLAIN},
};

static void add_outcome(struct table *table, const struct rated_curve *rated,
                        const struct outcome *outcome, const struct metric *metric,
                        bool names_failure) {
    cJSON *json_row = outcome->size ? json_row_of_size(rated, outcome->size) : NULL;
    if (!json_row && outcome->failure && names_failure)
        table_add_text(table, outcome->failure);
    else
        table_add_number(table, json_number(json_row, metric->key, NAN));
    cJSON_Delete(json_row);
}

/* The backend, and whatever else tells the contender from the decision's others. */
static char *entrant_label(const struct decision *decision, const struct rated_curve *rated) {
    bool dtypes = false, parallels = false;
    for (size_t i = 0; i < decision->count; i++) {
        const struct curve_attributes *other = &decision->curves[i].attributes;
        dtypes |= *other->dtype && !text_equal(other->dtype, rated->attributes.dtype);
        parallels |= !text_equal(other->parallel, rated->attributes.parallel);
    }
    struct text label = {0};
    text_add(&label, rated->curve->backend);
    if (dtypes && *rated->attributes.dtype)
        text_addf(&label, " %s", rated->attributes.dtype);
    if (parallels && *rated->attributes.parallel)
        text_addf(&label, " %s", rated->attributes.parallel);
    return text_take(&label);
}

static char *task_title(const struct rated_curve *rated, const char *unit) {
    const struct curve *curve = rated->curve;
    struct text title = {0};
    text_addf(&title, "%s%s%s on ", curve->model, *rated->attributes.dims ? " " : "",
              rated->attributes.dims);
    if (curve->gpus > 1)
        text_addf(&title, "%" PRId64 " x ", curve->gpus);
    text_addf(&title, "%s%s%s", curve->device_class, *curve->device ? ", " : "", curve->device);
    if (unit)
        text_addf(&title, ": %s", unit);
    return text_take(&title);
}

static void add_recommenders(struct table *table, const struct decision *decision,
                             const struct strings *labels, int64_t batch) {
    struct text names = {0};
    for (size_t i = 0; i < decision->count; i++) {
        const struct batch_stats *recommended = decision->curves[i].recommendation.recommended;
        if (recommended && recommended->batch == batch)
            text_addf(&names, "%s%s", names.length ? ", " : "", labels->at[i]);
    }
    table_add_text(table, names.data ? names.data : "");
    free(names.data);
}

/* A table of `count` metrics. If that is one, its unit stands in the title. */
static void print_metrics(const struct decision *decision, const struct grid *grid,
                          const struct strings *labels, const struct metric *first, size_t count,
                          FILE *out) {
    struct table table = {0};
    table_add_column(&table, "batch", STYLE_PLAIN);
    for (const struct metric *metric = first; metric < first + count; metric++) {
        for (size_t i = 0; i < labels->count; i++) {
            char *name = text_format("%s %s", labels->at[i], metric->unit);
            table_add_column(&table, count > 1 ? name : labels->at[i], metric->style);
            free(name);
        }
    }
    table_add_column(&table, "recommended for", STYLE_PLAIN);
    for (size_t row = 0; row < grid->batches.count; row++) {
        table_add_number(&table, (double)grid->batches.at[row]);
        for (const struct metric *metric = first; metric < first + count; metric++)
            for (size_t i = 0; i < decision->count; i++)
                add_outcome(&table, &decision->curves[i], grid_at(grid, i, row), metric,
                            metric == first);
        add_recommenders(&table, decision, labels, grid->batches.at[row]);
    }
    char *title = task_title(decision->curves, count > 1 ? NULL : first->unit);
    text_table_print(title, &table, &(struct text_table_column){0}, 1, out);
    free(title);
    table_free(&table);
}

static void print_sizes(const struct decision *decision, FILE *out) {
    struct grid grid = grid_of(decision);
    struct strings labels = {0};
    for (size_t i = 0; i < decision->count; i++) {
        char *label = entrant_label(decision, &decision->curves[i]);
        strings_add(&labels, label);
        free(label);
    }
    size_t count = decision->curves->attributes.moves_bytes ? COUNT_OF(metrics) : COMMON_METRICS;
    size_t together = decision->count <= MAX_SIDE_BY_SIDE ? count : 1;
    for (size_t first = 0; first < count; first += together)
        print_metrics(decision, &grid, &labels, &metrics[first], together, out);
    strings_free(&labels);
    grid_free(&grid);
}

void view_sizes(const struct report *report, const char *device_class, FILE *out) {
    for (size_t i = 0; i < report->decisions.list.count; i++) {
        const struct decision *decision = &report->decisions.list.at[i];
        if (view_is_on(decision, device_class) && !grid_has_single_size(decision))
            print_sizes(decision, out);
    }
}
