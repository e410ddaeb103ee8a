/* For people: batch sizes by backend. */
#include <inttypes.h>
#include <math.h>

#include "coordinator/analysis/grid.h"
#include "coordinator/render/facts.h"
#include "coordinator/render/views.h"

struct metric {
    const char *key, *unit;
    enum number_style style;
};

/* The first is the one that names a failure. */
static const struct metric metrics[] = {
    {"mean_ms", "ms", STYLE_PLAIN},
    {"throughput", "items/s", STYLE_PLAIN},
    {"message_bytes", "bytes", STYLE_BYTES},
    {"algbw_gb_s", "algbw GB/s", STYLE_PLAIN},
    {"busbw_gb_s", "busbw GB/s", STYLE_PLAIN},
};

static void add_outcome(struct table *table, const struct contender *contender,
                        const struct outcome *outcome, const struct metric *metric) {
    cJSON *facts = outcome->size ? facts_of_size(contender, outcome->size) : NULL;
    if (!facts && outcome->failure && metric == metrics)
        table_add_text(table, outcome->failure);
    else
        table_add_number(table, json_number(facts, metric->key, NAN));
    cJSON_Delete(facts);
}

/* The backend, and whatever else tells the contender from the decision's others. */
static char *entrant_label(const struct decision *decision, const struct contender *contender) {
    bool dtypes = false, parallels = false;
    for (size_t i = 0; i < decision->count; i++) {
        const struct traits *other = &decision->contenders[i].traits;
        dtypes |= *other->dtype && !text_equal(other->dtype, contender->traits.dtype);
        parallels |= !text_equal(other->parallel, contender->traits.parallel);
    }
    struct text label = {0};
    text_add(&label, contender->curve->backend);
    if (dtypes && *contender->traits.dtype)
        text_addf(&label, " %s", contender->traits.dtype);
    if (parallels && *contender->traits.parallel)
        text_addf(&label, " %s", contender->traits.parallel);
    return text_take(&label);
}

static char *task_title(const struct contender *contender) {
    const struct curve *curve = contender->curve;
    struct text title = {0};
    text_addf(&title, "%s%s%s on ", curve->model, *contender->traits.dims ? " " : "",
              contender->traits.dims);
    if (curve->gpus > 1)
        text_addf(&title, "%" PRId64 " x ", curve->gpus);
    text_addf(&title, "%s%s%s", curve->device_class, *curve->device ? ", " : "", curve->device);
    return text_take(&title);
}

static void add_recommenders(struct table *table, const struct decision *decision,
                             const struct strings *labels, int64_t batch) {
    struct text names = {0};
    for (size_t i = 0; i < decision->count; i++) {
        const struct pooled *recommended = decision->contenders[i].choice.recommended;
        if (recommended && recommended->batch == batch)
            text_addf(&names, "%s%s", names.length ? ", " : "", labels->at[i]);
    }
    table_add_text(table, names.data ? names.data : "");
    free(names.data);
}

static void print_sizes(const struct decision *decision, FILE *out) {
    struct grid grid = grid_of(decision);
    struct strings labels = {0};
    for (size_t i = 0; i < decision->count; i++) {
        char *label = entrant_label(decision, &decision->contenders[i]);
        strings_add(&labels, label);
        free(label);
    }
    struct table table = {0};
    table_add_column(&table, "batch", STYLE_PLAIN);
    for (size_t m = 0; m < COUNT_OF(metrics); m++) {
        for (size_t i = 0; i < labels.count; i++) {
            char *name = text_format("%s %s", labels.at[i], metrics[m].unit);
            table_add_column(&table, name, metrics[m].style);
            free(name);
        }
    }
    table_add_column(&table, "recommended for", STYLE_PLAIN);
    for (size_t row = 0; row < grid.batches.count; row++) {
        table_add_number(&table, (double)grid.batches.at[row]);
        for (size_t m = 0; m < COUNT_OF(metrics); m++)
            for (size_t i = 0; i < decision->count; i++)
                add_outcome(&table, &decision->contenders[i], grid_at(&grid, i, row), &metrics[m]);
        add_recommenders(&table, decision, &labels, grid.batches.at[row]);
    }
    char *title = task_title(decision->contenders);
    sheet_print(title, &table, &(struct sheet_column){0}, 1, out);
    free(title);
    table_free(&table);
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
