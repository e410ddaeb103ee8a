#include "coordinator/report/view_sizes.h"

#include <inttypes.h>
#include <math.h>

#include "common/util/sort.h"
#include "coordinator/report/json_rows.h"

enum {
    COMMON_METRICS = 2,  /* the rest are for models that move bytes */
    MAX_SIDE_BY_SIDE = 2 /* with more curves, each metric gets a table of its own */
};

static const struct metric {
    const char *key, *unit;
    enum number_style style;
} metrics[] = {
    {"mean_ms", "ms", STYLE_PLAIN},
    {"throughput", "items/s", STYLE_PLAIN},
    {"message_bytes", "bytes", STYLE_BYTES},
    {"algbw_gb_s", "algbw GB/s", STYLE_PLAIN},
    {"busbw_gb_s", "busbw GB/s", STYLE_PLAIN},
};

static const struct column token_columns[] = {
    {"label", "backend", .in_title = TITLE_IF_SAME},
    {.key = "batch"},
    {"tokens_per_s", .name = "tokens/s"},
    {"tokens_per_s_per_user", .name = "per user"},
    {"ttft_ms", .name = "TTFT ms"},
    {"tpot_ms", .name = "TPOT ms"},
    {"ttft_p99_ms", .name = "p99 TTFT"},
    {"tpot_p99_ms", .name = "p99 TPOT"},
    {.key = "samples"},
    {"memory_bytes", "memory", .style = STYLE_BYTES},
    {.key = "note"},
    {"cost_per_million_tokens", .name = "cost/M tokens"},
    {"joules_per_million_tokens", .name = "J/M tokens"},
    {0},
};

/* What PyTorch's backends do with a `bmm` model. */
static const struct {
    const char *backend, *meaning;
} bmm_backends[] = {
    {"torch-eager", "torch.bmm"},
    {"torch-compile", "Inductor with ATen"},
    {"torch-compile-triton", "Inductor with Triton"},
};

/* The status of the curve's last failed point at that batch size; NULL if there is none. */
static const char *failure_at(const struct curve *curve, int64_t batch) {
    for (size_t i = curve->points.count; i-- > 0;) {
        const struct point *point = curve->points.at[i];
        if (point->batch == batch && point->role != ROLE_SURPLUS && !point_usable(point))
            return point_status_names[point->status];
    }
    return NULL;
}

struct batches {
    int64_t *at;
    size_t count, capacity;
};

/* The batch sizes that any of the decision's curves tried, ascending. The caller frees `at`. */
static struct batches batches_of(const struct decision *decision) {
    struct batches batches = {0};
    for (size_t i = 0; i < decision->count; i++) {
        const struct points *points = &decision->curves[i].curve->points;
        for (size_t j = 0; j < points->count; j++)
            if (points->at[j]->role != ROLE_SURPLUS)
                vec_push(&batches, points->at[j]->batch);
    }
    batches.count = sort_distinct(batches.at, batches.count);
    return batches;
}

bool view_sizes_is_single(const struct decision *decision) {
    bool complete = false;
    for (size_t i = 0; i < decision->count; i++)
        complete |= decision->curves[i].curve->status == CURVE_COMPLETE;
    struct batches batches = batches_of(decision);
    free(batches.at);
    return complete && batches.count == 1 && !rated_curve_generates(decision->curves);
}

static void add_outcome(struct table *table, const struct rated_curve *rated, int64_t batch,
                        const struct metric *metric, bool names_failure) {
    const struct batch_stats *size = recommend_size_at(&rated->recommendation, batch);
    const char *failure = !size && names_failure ? failure_at(rated->curve, batch) : NULL;
    cJSON *row = size ? json_row_of_size(rated, size) : NULL;
    if (failure)
        table_add_text(table, failure);
    else
        table_add_number(table, json_number(row, metric->key, NAN));
    cJSON_Delete(row);
}

/* The backend, and the curve's value on each axis on which the decision's curves differ. A
 * missing value counts as a difference only if the axis has an implied value. */
static void add_label(struct strings *labels, const struct decision *decision,
                      const struct rated_curve *rated) {
    struct text label = {0};
    if (*rated->curve->group)
        text_addf(&label, "%s ", rated->curve->model);
    text_add(&label, rated->curve->backend);
    for (size_t axis = 0; axis < VARIANT_AXIS_COUNT; axis++) {
        const char *value = rated->attributes.axes[axis];
        bool differs = false;
        for (size_t i = 0; i < decision->count; i++) {
            const char *other = decision->curves[i].attributes.axes[axis];
            differs |= (*other || variant_axes[axis].implied) && !text_equal(other, value);
        }
        if (differs && *value)
            text_addf(&label, " %s", value);
    }
    strings_take(labels, label.data);
}

static void add_recommended_for(struct table *table, const struct decision *decision,
                                const struct strings *labels, int64_t batch) {
    struct text names = {0};
    for (size_t i = 0; i < decision->count; i++) {
        const struct batch_stats *recommended = decision->curves[i].recommendation.recommended;
        if (recommended && recommended->batch == batch)
            text_add_item(&names, ", ", "%s", labels->at[i]);
    }
    table_add_text(table, names.data ? names.data : "");
    free(names.data);
}

static char *title_of(const struct decision *decision) {
    const struct curve *curve = decision->curves->curve;
    const char *axes = decision->curves->attributes.row_label;
    struct text title = {0};
    text_addf(&title, "%s%s%s on ", curve_row_name(curve), *axes ? " " : "", axes);
    if (curve->gpus > 1)
        text_addf(&title, "%" PRId64 " x ", curve->gpus);
    text_addf(&title, "%s%s%s", curve->device_class, *curve->device ? ", " : "", curve->device);
    return text_take(&title);
}

/* A table of `count` metrics. The unit of a lone metric goes in the title. */
static void print_metrics(const struct decision *decision, const struct batches *batches,
                          const struct strings *labels, const struct metric *first, size_t count,
                          FILE *out) {
    struct table table = {.name_columns = 1};
    table_add_column(&table, "batch", STYLE_PLAIN);
    for (const struct metric *metric = first; metric < first + count; metric++) {
        for (size_t i = 0; i < labels->count; i++) {
            char *name = text_format("%s %s", labels->at[i], metric->unit);
            table_add_column(&table, count > 1 ? name : labels->at[i], metric->style);
            free(name);
        }
    }
    table_add_column(&table, "recommended for", STYLE_PLAIN);
    for (size_t row = 0; row < batches->count; row++) {
        int64_t batch = batches->at[row];
        table_add_number(&table, (double)batch);
        for (const struct metric *metric = first; metric < first + count; metric++)
            for (size_t i = 0; i < decision->count; i++)
                add_outcome(&table, &decision->curves[i], batch, metric, metric == first);
        add_recommended_for(&table, decision, labels, batch);
    }
    char *title = title_of(decision);
    table_print_titled(&table, out, count > 1 ? "%s" : "%s: %s", title, first->unit);
    free(title);
    table_free(&table);
}

static void add_token_row(struct table *table, const struct rated_curve *rated, const char *label,
                          int64_t batch) {
    const struct batch_stats *size = recommend_size_at(&rated->recommendation, batch);
    const char *note = !size                                       ? failure_at(rated->curve, batch)
                       : size == rated->recommendation.recommended ? "recommended"
                       : size->within_budget                       ? ""
                                                                   : "over budget";
    if (!note)
        return;
    cJSON *row = json_row_of_size(rated, size);
    json_set(row, "batch", cJSON_CreateNumber((double)batch));
    cJSON_AddStringToObject(row, "label", label);
    cJSON_AddStringToObject(row, "note", note);
    table_add_row(table, row);
    cJSON_Delete(row);
}

/* A generation has too many figures to put its curves side by side. */
static void print_tokens(const struct decision *decision, const struct batches *batches,
                         const struct strings *labels, FILE *out) {
    struct table table = {.name_columns = 2};
    table_add_columns(&table, token_columns);
    for (size_t i = 0; i < decision->count; i++)
        for (size_t j = 0; j < batches->count; j++)
            add_token_row(&table, &decision->curves[i], labels->at[i], batches->at[j]);
    char *title = title_of(decision);
    table_print_titled(&table, out, "%s", title);
    free(title);
    table_free(&table);
}

static void print_sizes(const struct decision *decision, FILE *out) {
    struct batches batches = batches_of(decision);
    struct strings labels = {0};
    for (size_t i = 0; i < decision->count; i++)
        add_label(&labels, decision, &decision->curves[i]);
    size_t count = decision->curves->attributes.moves_bytes ? COUNT_OF(metrics) : COMMON_METRICS;
    size_t together = decision->count <= MAX_SIDE_BY_SIDE ? count : 1;
    if (rated_curve_generates(decision->curves))
        print_tokens(decision, &batches, &labels, out);
    else
        for (size_t first = 0; first < count; first += together)
            print_metrics(decision, &batches, &labels, &metrics[first], together, out);
    strings_free(&labels);
    free(batches.at);
}

static bool same_variant(const struct rated_curve *a, const struct rated_curve *b) {
    return text_equal(a->curve->variant, b->curve->variant);
}

static void add_latency(struct table *table, const struct decision *decision, int64_t batch,
                        const struct rated_curve *row, const char *backend) {
    for (size_t i = 0; i < decision->count; i++) {
        const struct rated_curve *rated = &decision->curves[i];
        if (!same_variant(rated, row) || !text_equal(rated->curve->backend, backend))
            continue;
        const struct batch_stats *size = recommend_size_at(&rated->recommendation, batch);
        const char *failure = failure_at(rated->curve, batch);
        if (size)
            table_add_number(table, size->mean_ms);
        else
            table_add_text(table, failure ? failure : curve_status_names[rated->curve->status]);
        return;
    }
    table_add_number(table, NAN);
}

static void add_variant_rows(const struct decision *decision, const struct strings *backends,
                             struct table *table) {
    struct batches batches = batches_of(decision);
    for (size_t i = 0; i < decision->count; i++) {
        const struct rated_curve *row = &decision->curves[i], *first = decision->curves;
        while (!same_variant(first, row))
            first++;
        if (first != row)
            continue;
        cJSON *json_row = json_row_of_curve(row);
        cJSON_AddNumberToObject(json_row, "batch", (double)batches.at[0]);
        table_add_row(table, json_row);
        cJSON_Delete(json_row);
        for (size_t j = 0; j < backends->count; j++)
            add_latency(table, decision, batches.at[0], row, backends->at[j]);
    }
    free(batches.at);
}

static void explain_bmm_backends(const struct strings *backends, FILE *out) {
    size_t named = 0;
    for (size_t i = 0; i < COUNT_OF(bmm_backends); i++)
        if (strings_has(backends, bmm_backends[i].backend))
            fprintf(out, "%s%s is %s", named++ ? "; " : "  ", bmm_backends[i].backend,
                    bmm_backends[i].meaning);
    fputs(named ? "\n" : "", out);
}

void view_sizes(const struct decisions *decisions, const char *device_class, bool points,
                FILE *out) {
    VEC(const struct decision *) singles = {0};
    struct strings backends = {0};
    bool all_bmm = true;
    for (size_t i = 0; i < decisions->list.count; i++) {
        const struct decision *decision = &decisions->list.at[i];
        if (!text_equal(decision->curves->curve->device_class, device_class))
            continue;
        if (!view_sizes_is_single(decision)) {
            if (points)
                print_sizes(decision, out);
            continue;
        }
        vec_push(&singles, decision);
        all_bmm = all_bmm && *decision->curves->attributes.shape;
        for (size_t j = 0; j < decision->count; j++)
            if (!strings_has(&backends, decision->curves[j].curve->backend))
                strings_add(&backends, decision->curves[j].curve->backend);
    }
    struct table table = json_rows_table(decisions);
    table_add_keys(&table, "device");
    json_rows_add_axis_columns(&table, true);
    table_add_columns(&table,
                      (struct column[]){{.key = "batch"}, {"shape", .name = "m x k x n"}, {0}});
    table.name_columns = table.columns.count;
    for (size_t i = 0; i < backends.count; i++)
        table_add_column(&table, backends.at[i], STYLE_PLAIN);
    for (size_t i = 0; i < singles.count; i++)
        add_variant_rows(singles.at[i], &backends, &table);
    table_print_titled(&table, out, "Mean ms by backend on %s", device_class);
    if (all_bmm)
        explain_bmm_backends(&backends, out);
    table_free(&table);
    strings_free(&backends);
    free(singles.at);
}
