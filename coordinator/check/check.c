#include "coordinator/check/check.h"

#include "common/records/variant.h"
#include "common/util/map.h"
#include "coordinator/check/assumptions.h"
#include "coordinator/check/availability.h"
#include "coordinator/output/table.h"

enum {
    SHOWN_NUMBERS = 8
};

static const struct column plan_columns[] = {
    {.key = "model"},
    {.key = "variant"},
    {.key = "backend"},
    {"gpus", .in_title = TITLE_IF_SAME},
    {.key = "batch_sizes"},
    {"search", .in_title = TITLE_IF_SAME},
    {"measure", .in_title = TITLE_IF_SAME},
    {"placement", .in_title = TITLE_IF_SAME},
    {"latency_budget_ms", .in_title = TITLE_IF_SAME},
    {0},
};

struct plan {
    struct availability host;
    bool as_text; /* then one row lists all planned backends, and `left_out` has the others */
    struct table table, left_out;
    struct strings listed; /* so that `left_out` has each backend and reason once */
};

/* Why the backend cannot run the model here, which the caller frees; NULL if it can. */
static char *find_obstacle(struct availability *host, const struct spec_model *model,
                           const char *name, bool *fails) {
    if (model_kinds[model->kind].own_probe)
        return NULL;
    const struct backend *backend = backend_find(name);
    const char *missing =
        spec_has_own_runtime(model, name) ? NULL : availability_missing(host, backend);
    *fails = missing && model->backends_named;
    if (missing)
        return text_format("%s; %s", missing, availability_install(host, backend));
    bool has_gpu = !availability_no_gpu(host);
    if (backend_runs_on(backend, has_gpu ? DEVICE_GPU : DEVICE_CPU))
        return NULL;
    return text_copy(
        has_gpu ? "it runs only on CPU workers; to get those, set CUDA_VISIBLE_DEVICES to \"\""
                : "no GPU here; it runs in a job that has GPUs");
}

static void add_numbers(struct plan *plan, const int64_t *numbers, size_t count) {
    struct text text = {0};
    size_t shown = plan->as_text && count > SHOWN_NUMBERS ? SHOWN_NUMBERS - 1 : count;
    for (size_t i = 0; i < shown; i++)
        text_add_item(&text, ", ", "%lld", (long long)numbers[i]);
    if (shown < count)
        text_addf(&text, " ... %lld (%zu)", (long long)numbers[count - 1], count);
    table_add_text(&plan->table, text.data);
    free(text.data);
}

/* In the syntax of --search and --measure, without the parameters that have their defaults. */
static void add_strategy(struct table *table, const struct strategy_choice *choice) {
    struct text text = {0};
    text_add(&text, choice->schema->name);
    for (size_t i = 0; i < STRATEGY_MAX_PARAMS && choice->schema->params[i].name; i++)
        if (choice->values[i] != choice->schema->params[i].fallback)
            text_addf(&text, ",%s=%.15g", choice->schema->params[i].name, choice->values[i]);
    table_add_text(table, text.data);
    free(text.data);
}

static void add_cells(struct plan *plan, const struct spec_model *model, enum curve_kind kind,
                      const char *variant, const char *backend) {
    struct table *table = &plan->table;
    char *label = variant_label(variant);
    table_add_textf(table, "%s%s", model->name,
                    kind == CURVE_CANARY && plan->as_text ? " (canary)" : "");
    table_add_text(table, label);
    table_add_text(table, backend);
    add_numbers(plan, model->gpus.at, model->gpus.count);
    if (model->batch_sizes.count)
        add_numbers(plan, model->batch_sizes.at, model->batch_sizes.count);
    else
        table_add_textf(table, "up to %lld", (long long)model->max_batch_size);
    add_strategy(table, &model->search);
    add_strategy(table, &model->measure);
    table_add_text(table, model->per_device ? "per_device" : "per_class");
    table_add_number(table, model->budget.latency_ms);
    free(label);
}

/* These columns come last. */
static void add_token_budgets(struct plan *plan, const struct spec_model *model) {
    table_add_number(&plan->table, model->budget.ttft_ms);
    table_add_number(&plan->table, model->budget.tpot_ms);
}

static void add_left_out(struct plan *plan, const char *backend, bool fails, const char *reason) {
    char *key = text_format("%s %d %s", backend, fails, reason);
    if (!strings_has(&plan->listed, key)) {
        strings_add(&plan->listed, key);
        table_add_text(&plan->left_out, backend);
        table_add_textf(&plan->left_out, "%s%s",
                        fails ? "the spec names it, so its curves would fail: " : "", reason);
    }
    free(key);
}

/* Adds the backend's rows or, for text, its name to each variant's list in `planned`. Returns the
 * number of planned curves. */
static size_t add_backend(struct plan *plan, const struct spec_model *model, enum curve_kind kind,
                          const char *backend, const struct map *planned) {
    bool fails = false;
    char *reason = find_obstacle(&plan->host, model, backend, &fails);
    size_t count = 0;
    if (reason && strings_has(&model->backends, backend))
        add_left_out(plan, backend, fails, reason);
    for (size_t i = 0; i < model->curves.count; i++) {
        const struct spec_curve *curve = &model->curves.at[i];
        if (!text_equal(curve->backend, backend) || (reason && curve->source_only))
            continue;
        count += reason ? 0 : model->gpus.count;
        const char *remark = curve->source_only ? "source only"
                             : curve->converted ? "converted"
                                                : "";
        struct text *list = map_get(planned, curve->variant);
        if (!reason)
            text_add_item(list, ", ", *remark ? "%s (%s)" : "%s%s", backend, remark);
        if (plan->as_text)
            continue;
        add_cells(plan, model, kind, curve->variant, backend);
        table_add_text(&plan->table, curve_kind_names[kind]);
        table_add_text(&plan->table, !reason ? "planned" : fails ? "fails" : "left_out");
        table_add_text(&plan->table, reason ? reason : remark);
        add_token_budgets(plan, model);
    }
    free(reason);
    return count;
}

/* Returns the number of planned curves. */
static size_t add_model(struct plan *plan, const struct spec_model *model, enum curve_kind kind) {
    struct text *lists = memory_new(model->variants.count, sizeof *lists);
    struct map planned = {0};
    struct strings backends = {0};
    size_t curves = 0;
    for (size_t i = 0; i < model->variants.count; i++)
        map_put(&planned, model->variants.at[i], &lists[i]);
    for (size_t i = 0; i < model->curves.count; i++)
        if (!strings_has(&backends, model->curves.at[i].backend))
            strings_add(&backends, model->curves.at[i].backend);
    for (size_t i = 0; i < backends.count; i++)
        curves += add_backend(plan, model, kind, backends.at[i], &planned);
    for (size_t i = 0; i < model->variants.count; i++) {
        if (plan->as_text && (lists[i].length || !curves)) {
            add_cells(plan, model, kind, model->variants.at[i],
                      lists[i].length ? lists[i].data : "(none here)");
            add_token_budgets(plan, model);
        }
        free(lists[i].data);
    }
    strings_free(&backends);
    map_free(&planned);
    free(lists);
    return curves;
}

static void print_text(const struct plan *plan) {
    table_print_titled(&plan->table, stdout, "The plan");
    if (table_rows(&plan->left_out)) {
        putchar('\n');
        table_print(&plan->left_out, FORMAT_TABLE, NULL, stdout);
    }
    putchar('\n');
}

static void print_verdict(const struct spec *spec, size_t failing, size_t curves) {
    if (failing)
        printf("The spec has %zu model%s, of which %zu will fail; the warnings say why. ",
               spec->models.count, text_plural(spec->models.count), failing);
    else if (spec->models.count)
        printf("The spec is valid and has %zu model%s. ", spec->models.count,
               text_plural(spec->models.count));
    printf("On devices like this host's, the plan has %zu curve%s.\n", curves, text_plural(curves));
    if (spec->canaries.count && !spec->canary_named)
        puts("Each GPU first runs the built-in canary.");
}

void check_print_plan(const struct spec *spec, enum format format) {
    struct plan plan = {.as_text = format == FORMAT_TABLE};
    table_add_columns(&plan.table, plan_columns);
    if (!plan.as_text)
        table_add_keys(&plan.table, "kind status reason");
    table_add_columns(&plan.table, (struct column[]){{"ttft_budget_ms", .in_title = TITLE_IF_SAME},
                                                     {"tpot_budget_ms", .in_title = TITLE_IF_SAME},
                                                     {0}});
    table_add_column(&plan.left_out, "left out here", STYLE_PLAIN);
    table_add_column(&plan.left_out, "why", STYLE_PLAIN);
    size_t canary_curves = 0, curves = 0, failing = 0;
    for (size_t i = 0; spec->canary_named && i < spec->canaries.count; i++)
        canary_curves += add_model(&plan, &spec->canaries.at[i], CURVE_CANARY);
    for (size_t i = 0; i < spec->models.count; i++)
        curves += add_model(&plan, &spec->models.at[i], CURVE_SWEEP);
    if (plan.as_text)
        print_text(&plan);
    else
        table_print(&plan.table, format, "plan", stdout);
    for (size_t i = 0; i < spec->models.count; i++)
        failing += !assumptions_print(&spec->models.at[i]);
    if (plan.as_text) /* as in `run`, canaries count only when there is no model (--health) */
        print_verdict(spec, failing, spec->models.count ? curves : canary_curves);
    strings_free(&plan.listed);
    table_free(&plan.table);
    table_free(&plan.left_out);
    availability_free(&plan.host);
}
