/* For people: the models that ran at a single batch size, against the backends. */
#include <math.h>

#include "coordinator/report/grid.h"
#include "coordinator/report/json_rows.h"
#include "coordinator/report/views.h"

static const struct text_table_column row_columns[] = {
    VIEW_TASK_COLUMNS,
    {"device", "device", STYLE_PLAIN, HOIST_NEVER},
    {"dtype", "dtype", STYLE_PLAIN, HOIST_IF_ALL},
    {"parallel", "parallel", STYLE_PLAIN, HOIST_IF_ALL},
    {"batch", "batch", STYLE_PLAIN, HOIST_NEVER},
    {"shape", "m x k x n", STYLE_PLAIN, HOIST_NEVER},
    {0},
};

/* What PyTorch's backends do with a `bmm` model. */
static const struct {
    const char *backend, *meaning;
} products[] = {
    {"torch-eager", "torch.bmm"},
    {"torch-compile", "Inductor with ATen"},
    {"torch-compile-triton", "Inductor with Triton"},
};

static bool same_variant(const struct rated_curve *a, const struct rated_curve *b) {
    return text_equal(a->curve->variant, b->curve->variant);
}

static void add_cell(struct table *table, const struct decision *decision, const struct grid *grid,
                     const struct rated_curve *row, const char *backend) {
    for (size_t i = 0; i < decision->count; i++) {
        const struct rated_curve *rated = &decision->curves[i];
        if (!same_variant(rated, row) || !text_equal(rated->curve->backend, backend))
            continue;
        const struct outcome *outcome = grid_at(grid, i, 0);
        if (outcome->size)
            table_add_number(table, outcome->size->mean_ms);
        else
            table_add_text(table, outcome->failure ? outcome->failure
                                                   : curve_status_names[rated->curve->status]);
        return;
    }
    table_add_number(table, NAN);
}

/* A row for each variant. */
static void add_rows(const struct report *report, const struct decision *decision,
                     const struct strings *backends, struct table *table) {
    struct grid grid = grid_of(decision);
    for (size_t i = 0; i < decision->count; i++) {
        const struct rated_curve *row = &decision->curves[i], *first = decision->curves;
        while (!same_variant(first, row))
            first++;
        if (first != row)
            continue;
        cJSON *json_row = json_row_of_curve(row);
        cJSON_AddNumberToObject(json_row, "batch", (double)grid.batches.at[0]);
        view_add_cells(report, table, row_columns, json_row);
        for (size_t j = 0; j < backends->count; j++)
            add_cell(table, decision, &grid, row, backends->at[j]);
    }
    grid_free(&grid);
}

static void explain_products(const struct strings *backends, FILE *out) {
    size_t named = 0;
    for (size_t i = 0; i < COUNT_OF(products); i++)
        if (strings_has(backends, products[i].backend))
            fprintf(out, "%s%s is %s", named++ ? "; " : "  ", products[i].backend,
                    products[i].meaning);
    fputs(named ? "\n" : "", out);
}

void view_single_sizes(const struct report *report, const char *device_class, FILE *out) {
    VEC(const struct decision *) singles = {0};
    struct strings backends = {0};
    bool all_products = true;
    for (size_t i = 0; i < report->decisions.list.count; i++) {
        const struct decision *decision = &report->decisions.list.at[i];
        if (!view_is_on(decision, device_class) || !grid_has_single_size(decision))
            continue;
        vec_push(&singles, decision);
        all_products = all_products && *decision->curves->attributes.shape;
        for (size_t j = 0; j < decision->count; j++)
            if (!strings_has(&backends, decision->curves[j].curve->backend))
                strings_add(&backends, decision->curves[j].curve->backend);
    }
    struct table table = {0};
    text_table_add_columns(&table, row_columns);
    for (size_t i = 0; i < backends.count; i++)
        table_add_column(&table, backends.at[i], STYLE_PLAIN);
    for (size_t i = 0; i < singles.count; i++)
        add_rows(report, singles.at[i], &backends, &table);
    char *title = text_format("Mean ms by backend on %s", device_class);
    text_table_print(title, &table, row_columns, COUNT_OF(row_columns) - 1, out);
    if (all_products)
        explain_products(&backends, out);
    free(title);
    table_free(&table);
    strings_free(&backends);
    free(singles.at);
}
