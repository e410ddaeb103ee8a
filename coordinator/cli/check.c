/* `batchsweep check`: validates a spec, and prints what a sweep would measure. */
#include "coordinator/check/availability.h"
#include "coordinator/cli/results_flags.h"
#include "coordinator/cli/spec_flags.h"
#include "coordinator/output/text_table.h"

enum {
    SHOWN_NUMBERS = 8
};

enum outlook {
    PLANNED,
    LEFT_OUT,
    FAILS
};

static const struct text_table_column plan_columns[] = {
    {"model", NULL, STYLE_PLAIN, HOIST_NEVER},
    {"variant", NULL, STYLE_PLAIN, HOIST_NEVER},
    {"backend", NULL, STYLE_PLAIN, HOIST_NEVER},
    {"gpus", NULL, STYLE_PLAIN, HOIST_IF_ALL},
    {"batch_sizes", NULL, STYLE_PLAIN, HOIST_NEVER},
    {"search", NULL, STYLE_PLAIN, HOIST_IF_ALL},
    {"measure", NULL, STYLE_PLAIN, HOIST_IF_ALL},
    {"placement", NULL, STYLE_PLAIN, HOIST_IF_ALL},
    {"latency_budget_ms", NULL, STYLE_PLAIN, HOIST_IF_ALL},
    {0},
};

struct plan {
    struct availability host;
    bool for_people; /* then a row holds all of a model's planned backends */
    struct table table;
    struct table left_out; /* for people: each backend and reason once */
    struct map told;
    bool on_canary; /* whether the model being added is one */
    size_t curves;
};

/* Unless the backend is planned, *reason is a text that the caller frees. */
static enum outlook judge(struct plan *plan, const struct spec_model *model, const char *name,
                          char **reason) {
    *reason = NULL;
    if (model->kind == MODEL_COMMAND)
        return PLANNED;
    const struct backend *backend = backend_find(name);
    /* Behind a launcher or another interpreter, what this host has installed says nothing. */
    if (!model->launcher.count && !(model->python && text_ends_with(backend->probe, ".py")))
        *reason = availability_missing(&plan->host, backend);
    if (*reason)
        return model->backends_named ? FAILS : LEFT_OUT;
    if (backend_runs_on(backend, availability_has_gpu(&plan->host) ? DEVICE_GPU : DEVICE_CPU))
        return PLANNED;
    *reason = text_copy(availability_has_gpu(&plan->host)
                            ? "it runs on workers without a GPU; CUDA_VISIBLE_DEVICES= makes them"
                            : "no GPU here; it runs in a job that has GPUs");
    return LEFT_OUT;
}

static void add_and_free(struct table *table, char *text) {
    table_add_text(table, text);
    free(text);
}

static char *show_numbers(const int64_t *numbers, size_t count, bool shorten) {
    struct text text = {0};
    for (size_t i = 0; i < count; i++) {
        if (shorten && i + 1 == SHOWN_NUMBERS && count > SHOWN_NUMBERS) {
            text_addf(&text, " ... %lld (%zu)", (long long)numbers[count - 1], count);
            break;
        }
        text_addf(&text, "%s%lld", i ? ", " : "", (long long)numbers[i]);
    }
    return text_take(&text);
}

/* As the flag takes it: the name, and the parameters that differ from their defaults. */
static char *show_strategy(const struct strategy_choice *choice) {
    struct text text = {0};
    text_add(&text, choice->schema->name);
    for (size_t i = 0; i < STRATEGY_MAX_PARAMS && choice->schema->params[i].name; i++)
        if (choice->values[i] != choice->schema->params[i].fallback)
            text_addf(&text, ",%s=%.15g", choice->schema->params[i].name, choice->values[i]);
    return text_take(&text);
}

static void add_columns(struct plan *plan) {
    text_table_add_columns(&plan->table, plan_columns);
    if (!plan->for_people) {
        table_add_column(&plan->table, "kind", STYLE_PLAIN);
        table_add_column(&plan->table, "status", STYLE_PLAIN);
        table_add_column(&plan->table, "reason", STYLE_PLAIN);
    }
    table_add_column(&plan->left_out, "left out here", STYLE_PLAIN);
    table_add_column(&plan->left_out, "why", STYLE_PLAIN);
}

static void add_cells(struct plan *plan, const struct spec_model *model, const char *variant,
                      const char *backend) {
    struct table *table = &plan->table;
    table_add_textf(table, "%s%s", model->name,
                    plan->on_canary && plan->for_people ? " (canary)" : "");
    add_and_free(table, variant_label(variant));
    table_add_text(table, backend);
    add_and_free(table, show_numbers(model->gpus.at, model->gpus.count, plan->for_people));
    if (model->batch_sizes.count)
        add_and_free(
            table, show_numbers(model->batch_sizes.at, model->batch_sizes.count, plan->for_people));
    else
        table_add_textf(table, "up to %lld", (long long)model->max_batch_size);
    add_and_free(table, show_strategy(&model->search));
    add_and_free(table, show_strategy(&model->measure));
    table_add_text(table, model->per_device ? "per_device" : "per_class");
    table_add_number(table, model->latency_budget_ms);
}

static void tell_once(struct plan *plan, const char *backend, enum outlook outlook,
                      const char *reason) {
    char *key = text_format("%s %d %s", backend, outlook, reason);
    if (!map_get(&plan->told, key)) {
        table_add_text(&plan->left_out, backend);
        table_add_textf(&plan->left_out, "%s%s",
                        outlook == FAILS ? "named, so its curves would fail: " : "", reason);
    }
    map_put(&plan->told, key, plan);
    free(key);
}

static void add_model(struct plan *plan, const struct spec_model *model) {
    static const char *const statuses[] = {"planned", "left_out", "fails"};
    struct text planned = {0};
    for (size_t i = 0; i < model->backends.count; i++) {
        const char *backend = model->backends.at[i];
        char *reason;
        enum outlook outlook = judge(plan, model, backend, &reason);
        if (outlook == PLANNED) {
            text_addf(&planned, "%s%s", planned.length ? ", " : "", backend);
            plan->curves += model->variants.count * model->gpus.count;
        } else {
            tell_once(plan, backend, outlook, reason);
        }
        for (size_t j = 0; !plan->for_people && j < model->variants.count; j++) {
            add_cells(plan, model, model->variants.at[j], backend);
            table_add_text(&plan->table,
                           curve_kind_names[plan->on_canary ? CURVE_CANARY : CURVE_SWEEP]);
            table_add_text(&plan->table, statuses[outlook]);
            table_add_text(&plan->table, reason ? reason : "");
        }
        free(reason);
    }
    for (size_t j = 0; plan->for_people && j < model->variants.count; j++)
        add_cells(plan, model, model->variants.at[j],
                  planned.length ? planned.data : "(none here)");
    free(planned.data);
}

static void print_summary(const struct spec *spec, size_t curves) {
    putchar('\n');
    if (spec->models.count)
        printf("The spec is valid and has %zu model%s. ", spec->models.count,
               spec->models.count == 1 ? "" : "s");
    printf("On devices like this host's, the plan has %zu curve%s.\n", curves,
           curves == 1 ? "" : "s");
    if (spec->canaries.count && !spec->canary_named)
        puts("Each GPU first runs the built-in canary.");
}

static void print_plan(const struct spec *spec, enum format format) {
    struct plan plan = {.for_people = format == FORMAT_TABLE};
    add_columns(&plan);
    plan.on_canary = true;
    for (size_t i = 0; spec->canary_named && i < spec->canaries.count; i++)
        add_model(&plan, &spec->canaries.at[i]);
    plan.on_canary = false;
    /* As in `run`, a sweep's count leaves out its canary. */
    if (spec->models.count)
        plan.curves = 0;
    for (size_t i = 0; i < spec->models.count; i++)
        add_model(&plan, &spec->models.at[i]);
    if (plan.for_people)
        text_table_print("The plan", &plan.table, plan_columns, plan.table.columns.count, stdout);
    else
        format_print(&plan.table, format, "plan", stdout);
    if (plan.for_people && table_rows(&plan.left_out)) {
        putchar('\n');
        format_print(&plan.left_out, format, "", stdout);
    }
    if (plan.for_people)
        print_summary(spec, plan.curves);
    map_free(&plan.told);
    table_free(&plan.table);
    table_free(&plan.left_out);
    availability_free(&plan.host);
}

static void print_schema(void) {
    cJSON *schema = spec_json_schema(&spec_flags_strategies);
    char *text = cJSON_Print(schema);
    puts(text);
    free(text);
    cJSON_Delete(schema);
}

static enum status run(const struct arguments *arguments, struct error *error) {
    struct spec spec = {0};
    enum format format;
    if (arguments_has(arguments, "schema"))
        print_schema();
    else if (results_flags_format(arguments, &format, error) &&
             spec_from_arguments(arguments, &spec, error))
        print_plan(&spec, format);
    spec_free(&spec);
    return error->status;
}

static const struct flag flags[] = {
    {"schema", 0, NULL, "print the spec's JSON Schema instead"},
    {0},
};

const struct command check_command = {
    .name = "check",
    .operands = "SPEC.json|MODEL.onnx...",
    .summary = "validate a spec and print its plan",
    .details = "Shows what `run` would measure, and the backends that it would leave out on this\n"
               "host and why. It needs neither MPI nor a GPU, and loads no model.\n"
               "\n"
               "  batchsweep check sweep.json\n"
               "  batchsweep check models/*.onnx --dim sequence_length=128,512\n",
    .flags = {spec_flags, format_flags, flags},
    .max_operands = SIZE_MAX,
    .run = run,
};
