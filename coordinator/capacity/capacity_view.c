#include "coordinator/capacity/capacity_view.h"

#include <math.h>

#include "common/util/log.h"
#include "coordinator/output/json_row.h"
#include "coordinator/output/table.h"

const char capacity_scope[] = "The plans are simulated from the model's own times. Test one on "
                              "your server, and fit the difference with --calibrate.";

static const struct column plan_columns[] = {
    {"workload", .name = "model"},
    {"device_class", "class", .in_title = TITLE_IF_SAME},
    {.key = "device"},
    {"choice", .name = "backend"},
    {"max_batch", .name = "max batch"},
    {"queue_delay_ms", .name = "delay ms"},
    {"rate_per_replica", .name = "requests/s"},
    {"p99_ms", .name = "p99 ms"},
    {.key = "replicas"},
    {"cost_per_hour", .name = "cost/hour"},
    {"cost_per_million", .name = "cost/million"},
    {"caveats", .name = "note"},
    {0},
};

static const char csv_keys[] =
    "model workload device_class gpus device member backend choice max_batch queue_delay_ms "
    "rate_per_replica p99_ms replicas cost_per_hour cost_per_million cheapest caveats slo_ms rate "
    "assumed";

static char *workload_of(const struct rated_curve *rated, const char *label) {
    return text_format("%s%s%s", curve_row_name(rated->curve), *label ? " " : "", label);
}

/* What won, as in "onnx-cuda fp16 x2". */
static char *choice_of(const struct rated_curve *winner) {
    struct text text = {0};
    if (*winner->curve->group)
        text_add(&text, winner->curve->model);
    text_add_item(&text, " ", "%s", winner->curve->backend);
    for (enum variant_axis axis = 0; axis < VARIANT_AXIS_COUNT; axis++)
        if (variant_axes[axis].competes && *winner->attributes.axes[axis])
            text_addf(&text, " %s%s", winner->attributes.axes[axis], variant_axes[axis].suffix);
    if (winner->curve->gpus > 1)
        text_addf(&text, " x%d", (int)winner->curve->gpus);
    return text_take(&text);
}

/* Without the axes that a mix spans, nor those that nothing won. */
static cJSON *variant_of(const struct capacity_row *row) {
    struct variant variant = variant_parse(row->subject->curve->variant);
    for (enum variant_axis axis = 0; axis < VARIANT_AXIS_COUNT; axis++)
        if (variant_axes[axis].competes ? !row->plan.winner : row->is_mixed)
            variant_drop(&variant, axis);
    char *text = variant_print(&variant);
    cJSON *json = cJSON_Parse(text);
    free(text);
    variant_free(&variant);
    return json;
}

static void put_taken(cJSON *row, const char *key, char *text) {
    json_row_text(row, key, text);
    free(text);
}

static cJSON *assumptions_of(const struct capacity_question *question, bool is_mixed) {
    const struct overhead *overhead = &question->goal.overhead;
    cJSON *object = cJSON_CreateObject(), *mix = is_mixed ? cJSON_CreateObject() : NULL;
    for (size_t i = 0; mix && i < question->mix.names.count; i++)
        cJSON_AddNumberToObject(mix, question->mix.names.at[i], question->goal.traffic->shares[i]);
    json_row_text(object, "arrivals", question->arrivals ? question->arrivals : "poisson");
    json_row_put(object, "mix", mix);
    json_row_number(object, "overhead_ms", overhead->batch_ms);
    json_row_number(object, "item_overhead_ms", overhead->item_ms);
    json_row_number(object, "network_ms", overhead->network_ms);
    json_row_text(object, "calibration", question->calibration);
    return object;
}

static char *assumptions_in_words(const struct capacity_question *question, bool is_mixed) {
    const struct overhead *overhead = &question->goal.overhead;
    struct text text = {0}, times = {0};
    if (question->arrivals)
        text_addf(&text, "the arrivals in %s, scaled in time", question->arrivals);
    else
        text_add(&text, "Poisson arrivals");
    size_t shapes = is_mixed ? question->mix.names.count : 0;
    text_add(&text, shapes > 1 ? "; a mix of" : "; requests of one shape");
    if (shapes == 1)
        text_addf(&text, " (%s)", question->mix.names.at[0]);
    for (size_t i = 0; shapes > 1 && i < shapes; i++)
        text_addf(&text, "%s %s (%.3g%%)", i ? "," : "", question->mix.names.at[i],
                  100 * question->goal.traffic->shares[i]);
    if (overhead->batch_ms > 0)
        text_addf(&times, "%g ms a batch", overhead->batch_ms);
    if (overhead->item_ms > 0)
        text_add_item(&times, ", ", "%g ms an item", overhead->item_ms);
    text_addf(&text, "; %s%s", times.length ? "a server overhead of " : "no server overhead",
              times.length ? times.data : "");
    if (overhead->network_ms > 0)
        text_addf(&text, ", and %g ms in the network", overhead->network_ms);
    if (question->calibration)
        text_addf(&text, ", fitted to %s", question->calibration);
    free(times.data);
    return text_take(&text);
}

static void put_identity(cJSON *json, const struct capacity_row *row) {
    const struct rated_curve *winner = row->plan.winner;
    const struct curve *curve = row->subject->curve;
    json_row_text(json, "model", curve_row_name(curve));
    put_taken(
        json, "workload",
        workload_of(row->subject, row->is_mixed ? "mix" : row->subject->attributes.row_label));
    json_row_text(json, "device_class", curve->device_class);
    json_row_count(json, "gpus", winner ? curve->gpus : 0);
    json_row_text(json, "device", winner ? curve->device : NULL);
    json_row_text(json, "member", winner && *curve->group ? curve->model : NULL);
    json_row_text(json, "backend", winner ? curve->backend : NULL);
    json_row_put(json, "variant", variant_of(row));
    put_taken(json, "choice", winner ? choice_of(winner) : NULL);
}

static void add_plan(cJSON *plans, const struct capacity_row *row,
                     const struct capacity_question *question) {
    const struct capacity_plan *plan = &row->plan;
    cJSON *json = json_append_object(plans);
    put_identity(json, row);
    json_row_count(json, "max_batch", plan->max_batch);
    json_row_number(json, "queue_delay_ms", plan->queue_delay_ms);
    json_row_number(json, "rate_per_replica", plan->rate);
    json_row_number(json, "p99_ms", plan->p99_ms);
    json_row_number(json, "rate_without_queueing", plan->rate_without_queueing);
    json_row_number(json, "replicas", row->replicas);
    json_row_number(json, "cost_per_hour", row->cost_per_hour);
    json_row_number(json, "cost_per_million", plan->cost_per_million);
    json_row_put(json, "cheapest",
                 isnan(plan->cost_per_million) ? NULL : cJSON_CreateBool(row->is_cheapest));
    cJSON *words = cJSON_AddArrayToObject(json, "caveats");
    cJSON *details = cJSON_AddObjectToObject(json, "caveat_details");
    for (size_t i = 0; i < plan->caveats.count; i++) {
        cJSON_AddItemToArray(words, cJSON_CreateString(plan->caveats.at[i].word));
        json_row_text(details, plan->caveats.at[i].word, plan->caveats.at[i].detail);
    }
    json_row_number(json, "slo_ms", row->slo_ms);
    json_row_number(json, "rate", question->rate);
    json_row_put(json, "assumptions", assumptions_of(question, row->is_mixed));
    put_taken(json, "assumed", assumptions_in_words(question, row->is_mixed));
    for (size_t i = 0; i < plan->load.count; i++) {
        cJSON *point = cJSON_CreateObject();
        json_row_number(point, "rate", plan->load.at[i].rate);
        json_row_number(point, "p99_ms", plan->load.at[i].p99_ms);
        json_append(json, "load", point);
    }
}

cJSON *capacity_json(const struct capacity *capacity) {
    cJSON *document = cJSON_CreateObject();
    cJSON *plans = cJSON_AddArrayToObject(document, "plans");
    cJSON *skipped = cJSON_AddArrayToObject(document, "skipped");
    for (size_t i = 0; i < capacity->rows.count; i++)
        add_plan(plans, &capacity->rows.at[i], capacity->question);
    for (size_t i = 0; i < capacity->unserved.count; i++) {
        const struct rated_curve *rated = capacity->unserved.at[i]->curves;
        cJSON *json = json_append_object(skipped);
        json_row_text(json, "model", curve_row_name(rated->curve));
        put_taken(json, "workload", workload_of(rated, rated->attributes.row_label));
        json_row_text(json, "device_class", rated->curve->device_class);
        json_row_text(json, "reason", capacity_plan_why_unserved(rated));
    }
    return document;
}

/* Remarks on rows, in which equal ones are joined: {"WORD: TEXT": [the rows]}. */
static void add_remark(cJSON *remarks, const char *word, const char *text, const cJSON *row) {
    char *key = text_format("%s: %s", word, text);
    json_append(remarks, key, cJSON_CreateObjectReference(row->child));
    free(key);
}

/* Rows are named unless the remark is the only one of its word. */
static void print_remarks(const cJSON *remarks, bool always_names, FILE *out) {
    enum {
        MAX_NAMED = 4
    };
    const cJSON *remark, *other, *row;
    cJSON_ArrayForEach (remark, remarks) {
        size_t word = strcspn(remark->string, ":"), alike = 0, count = 0;
        struct text names = {0};
        cJSON_ArrayForEach (other, remarks)
            alike += strncmp(other->string, remark->string, word + 1) == 0;
        cJSON_ArrayForEach (row, remark)
            if ((always_names || alike > 1) && ++count <= MAX_NAMED)
                text_addf(&names, "%s%s on %s", count > 1 ? ", " : " (",
                          json_text(row, "workload", ""), json_text(row, "device_class", ""));
        if (count > MAX_NAMED)
            text_addf(&names, " and %zu more", count - MAX_NAMED);
        text_add(&names, count ? ")" : "");
        format_print_line(out, "  %.*s%s%s", (int)word, remark->string, names.data,
                          remark->string + word);
        free(names.data);
    }
}

static void print_cheapest(const struct capacity *capacity, const cJSON *plans, FILE *out) {
    static const struct column columns[] = {{"workload", .name = "model"},
                                            {"device_class", .name = "class"},
                                            {.key = "replicas"},
                                            {"cost_per_hour", .name = "cost/hour"},
                                            {"cost_per_million", .name = "cost/million"},
                                            {0}};
    struct table table = {0};
    table_add_columns(&table, columns);
    size_t priced = 0;
    const cJSON *plan;
    cJSON_ArrayForEach (plan, plans) {
        priced += cJSON_IsBool(json_get(plan, "cheapest"));
        if (json_flag(plan, "cheapest", false))
            table_add_row(&table, plan);
    }
    if (priced > table_rows(&table))
        table_print_titled(&table, out, "The cheapest class%s",
                           isnan(capacity->question->rate) ? "" : " for that rate");
    table_free(&table);
}

static void print_text(const struct capacity *capacity, const cJSON *document, FILE *out) {
    const struct capacity_question *question = capacity->question;
    const cJSON *plans = json_get(document, "plans"), *row, *caveat;
    cJSON *remarks = cJSON_CreateObject(), *skipped = cJSON_CreateObject();
    struct table table = {.name_columns = 2};
    table_add_columns(&table, plan_columns);
    cJSON_ArrayForEach (row, plans) {
        table_add_row(&table, row);
        cJSON_ArrayForEach (caveat, json_get(row, "caveat_details"))
            add_remark(remarks, caveat->string, caveat->valuestring, row);
    }
    cJSON_ArrayForEach (row, plans)
        add_remark(remarks, "assumed", json_text(row, "assumed", ""), row);
    cJSON_ArrayForEach (row, json_get(document, "skipped"))
        add_remark(skipped, "not planned", json_text(row, "reason", ""), row);
    char *rate = format_number(question->rate, STYLE_PLAIN);
    char *fleet = text_format(", and the replicas for %s requests/s", rate);
    table_print_titled(&table, out, "What one replica sustains at a p99 of %g ms%s",
                       question->goal.slo_ms, isnan(question->rate) ? "" : fleet);
    print_remarks(remarks, false, out);
    print_remarks(skipped, true, out);
    print_cheapest(capacity, plans, out);
    fprintf(out, "\n%s\n", capacity_scope);
    free(fleet);
    free(rate);
    table_free(&table);
    cJSON_Delete(skipped);
    cJSON_Delete(remarks);
}

static void print_csv(const cJSON *document, FILE *out) {
    table_print_rows_csv(json_get(document, "plans"), csv_keys, out);
    for (const cJSON *row = json_get(document, "skipped")->child; row; row = row->next)
        log_warning("%s on %s is not planned: %s", json_text(row, "workload", ""),
                    json_text(row, "device_class", ""), json_text(row, "reason", ""));
}

void capacity_print(const struct capacity *capacity, enum format format, FILE *out) {
    cJSON *document = capacity_json(capacity);
    if (format == FORMAT_JSON)
        format_print_json(document, out);
    else if (format == FORMAT_CSV)
        print_csv(document, out);
    else
        print_text(capacity, document, out);
    cJSON_Delete(document);
}
