#include "coordinator/report/json_rows.h"

#include <math.h>

#include "coordinator/analysis/caveats.h"
#include "coordinator/output/json_row.h"
#include "coordinator/report/json_tokens.h"

cJSON *json_rows_interval(double low, double high) {
    return isfinite(low) && isfinite(high) ? cJSON_CreateDoubleArray((double[]){low, high}, 2)
                                           : NULL;
}

static cJSON *flag_list(int64_t flags) {
    cJSON *list = cJSON_CreateArray();
    for (size_t bit = 0; point_flag_names[bit]; bit++)
        if (flags >> bit & 1)
            cJSON_AddItemToArray(list, cJSON_CreateString(point_flag_names[bit]));
    return list;
}

void json_rows_put_axes(cJSON *row, const struct rated_curve *rated, bool competing) {
    for (size_t i = 0; i < VARIANT_AXIS_COUNT; i++)
        if (variant_axes[i].competes == competing)
            json_row_text(row, variant_axes[i].name, rated ? rated->attributes.axes[i] : NULL);
    if (rated && !competing)
        generation_put_lengths(row, rated->attributes.lengths);
}

/* What all the curves of a decision have in common. */
static void put_workload(cJSON *row, const struct rated_curve *rated, const char *name) {
    const struct curve *curve = rated->curve;
    json_row_put(row, "model", cJSON_CreateString(name));
    json_row_text(row, "group", curve->group);
    json_rows_put_axes(row, rated, false);
    json_row_text(row, "shape", rated->attributes.shape);
    json_row_put(row, "device_class", cJSON_CreateString(curve->device_class));
    json_row_number(row, "gpus", (double)curve->gpus);
    json_row_text(row, "device", curve->device);
    json_row_number(row, "latency_budget_ms", rated->budget.latency_ms);
    json_tokens_put_curve(row, rated);
}

/* What tells the curves of a decision apart. The curve may be NULL. */
static void put_backend_and_axes(cJSON *row, const struct rated_curve *rated) {
    json_row_text(row, "member", rated && *rated->curve->group ? rated->curve->model : NULL);
    json_row_text(row, "backend", rated ? rated->curve->backend : NULL);
    json_rows_put_axes(row, rated, true);
}

static void put_comparisons(cJSON *row, const struct rated_curve *rated) {
    bool has_budget = rated && budget_is_set(rated->budget);
    const struct rated_curve *baseline = rated ? rated->baseline : NULL;
    json_row_put(row, "budget_verified",
                 has_budget ? cJSON_CreateBool(rated->recommendation.budget_verified) : NULL);
    json_row_text(row, "baseline", baseline ? baseline->curve->backend : NULL);
    json_row_number(row, "speedup", rated ? rated->speedup : NAN);
    json_row_number(row, "speedup_over_source", rated ? rated->speedup_over_source : NAN);
    json_row_text(row, "converted_file", rated ? rated->curve->converted_file : NULL);
    json_row_count(row, "max_batch", rated ? rated->recommendation.max_batch : 0);
    json_row_number(row, "scaling_efficiency", rated ? rated->efficiency : NAN);
}

static void put_rates(cJSON *row, const struct rated_curve *rated, const struct point *point,
                      double mean_ms) {
    struct rates rates =
        point ? rated_curve_rates(rated, point, mean_ms) : (struct rates){NAN, NAN, NAN, NAN};
    json_row_number(row, "tflops", rates.tflops);
    json_row_number(row, "message_bytes",
                    point && rated->attributes.moves_bytes ? point->bytes : NAN);
    json_row_number(row, "algbw_gb_s", rates.algorithm_bandwidth);
    json_row_number(row, "busbw_gb_s", rates.bus_bandwidth);
    json_row_number(row, "cost_per_million", rates.cost_per_million);
}

/* The size may be NULL. */
static void put_size(cJSON *row, const struct rated_curve *rated, const struct batch_stats *size) {
    static const struct batch_stats unknown = {.throughput = NAN,
                                               .interval_low = NAN,
                                               .mean_ms = NAN,
                                               .p50_ms = NAN,
                                               .p99_ms = NAN,
                                               .joules_per_item = NAN};
    json_tokens_put_size(row, rated, size);
    size = size ? size : &unknown;
    bool has_limit = size->memory_bytes > 0 && size->memory_limit_bytes > 0;
    json_row_count(row, "batch", size->batch);
    json_row_number(row, "throughput", size->throughput);
    json_row_put(row, "interval", json_rows_interval(size->interval_low, size->interval_high));
    json_row_number(row, "mean_ms", size->mean_ms);
    json_row_number(row, "p50_ms", size->p50_ms);
    json_row_number(row, "p99_ms", size->p99_ms);
    json_row_count(row, "samples", size->tail_samples);
    json_row_count(row, "memory_bytes", size->memory_bytes);
    json_row_number(row, "headroom",
                    has_limit ? 1 - (double)size->memory_bytes / (double)size->memory_limit_bytes
                              : NAN);
    json_row_number(row, "joules_per_item", size->joules_per_item);
    json_row_number(row, "output_error", size->point ? size->point->output_error : NAN);
    put_rates(row, rated, size->point, size->mean_ms);
}

cJSON *json_row_of_size(const struct rated_curve *rated, const struct batch_stats *size) {
    cJSON *row = cJSON_CreateObject();
    put_size(row, rated, size);
    return row;
}

static bool is_other_in_budget(const struct rated_curve *rated, const struct batch_stats *size) {
    return size != rated->recommendation.recommended && size->within_budget;
}

static cJSON *tied_batches(const struct rated_curve *winner) {
    cJSON *list = cJSON_CreateArray();
    for (size_t i = 0; winner && i < winner->recommendation.sizes.count; i++) {
        const struct batch_stats *size = &winner->recommendation.sizes.at[i];
        if (is_other_in_budget(winner, size) &&
            batch_stats_tied(size, winner->recommendation.recommended))
            cJSON_AddItemToArray(list, cJSON_CreateNumber((double)size->batch));
    }
    return list;
}

cJSON *json_row_of_alternative(const struct rated_curve *rated, const struct batch_stats *size) {
    cJSON *row = cJSON_CreateObject();
    put_backend_and_axes(row, rated);
    json_row_count(row, "batch", size->batch);
    json_row_number(row, "throughput", size->throughput);
    json_row_number(row, "p99_ms", size->p99_ms);
    json_tokens_put_size(row, rated, size);
    return row;
}

/* The second-best curve or, if there is none, the winner's second-best batch size. */
static cJSON *runner_up(const struct decision *decision) {
    const struct rated_curve *winner = decision->winner, *second = decision->runner_up;
    const struct batch_stats *next = second ? second->recommendation.recommended : NULL;
    for (size_t i = 0; winner && !second && i < winner->recommendation.sizes.count; i++) {
        const struct batch_stats *size = &winner->recommendation.sizes.at[i];
        if (is_other_in_budget(winner, size) && (!next || size->throughput > next->throughput))
            next = size;
    }
    if (!winner || !next)
        return NULL;
    cJSON *row = json_row_of_alternative(second ? second : winner, next);
    const struct batch_stats *chosen = winner->recommendation.recommended;
    struct contest contest = {next->throughput / chosen->throughput,
                              .tied = batch_stats_tied(next, chosen)};
    if (second)
        contest = rated_curve_contest(second, winner);
    json_row_number(row, "ratio", contest.ratio);
    json_row_put(row, "tie", cJSON_CreateBool(contest.tied));
    return row;
}

static void put_caveats(cJSON *row, const struct decision *decision) {
    cJSON *words = cJSON_AddArrayToObject(row, "caveats");
    cJSON *details = cJSON_AddObjectToObject(row, "caveat_details");
    for (const struct caveat *caveat = caveat_list; caveat->word; caveat++) {
        if (!caveat->applies(decision))
            continue;
        cJSON_AddItemToArray(words, cJSON_CreateString(caveat->word));
        char *detail = caveat->detail ? caveat->detail(decision) : NULL;
        if (detail)
            json_row_text(details, caveat->word, detail);
        free(detail);
    }
}

cJSON *json_row_of_decision(const struct decision *decision) {
    const struct rated_curve *winner = decision->winner;
    const struct rated_curve *subject = winner ? winner : decision->curves;
    cJSON *row = cJSON_CreateObject();
    put_workload(row, subject, curve_row_name(decision->curves->curve));
    put_backend_and_axes(row, winner);
    put_size(row, subject, winner ? winner->recommendation.recommended : NULL);
    put_comparisons(row, winner);
    const struct rated_curve *source = decision->source;
    const struct batch_stats *plain = source ? source->recommendation.recommended : NULL;
    json_row_put(row, "source",
                 source
                     ? json_row_of_alternative(source, plain ? plain : source->recommendation.best)
                     : NULL);
    json_row_put(row, "runner_up", runner_up(decision));
    json_row_put(row, "tied_batches", tied_batches(winner));
    struct rated_size closest = decision_closest(decision);
    json_row_put(row, "closest",
                 closest.size ? json_row_of_alternative(closest.rated, closest.size) : NULL);
    put_caveats(row, decision);
    return row;
}

cJSON *json_row_of_curve(const struct rated_curve *rated) {
    const struct curve *curve = rated->curve;
    const struct batch_stats *best = rated->recommendation.best;
    const struct batch_stats *recommended = rated->recommendation.recommended;
    cJSON *row = cJSON_CreateObject(), *variant = cJSON_Parse(curve->variant);
    put_workload(row, rated, curve->model);
    json_row_put(row, "variant", variant ? variant : cJSON_CreateObject());
    put_backend_and_axes(row, rated);
    json_row_text(row, "fingerprint", curve->fingerprint);
    json_row_put(row, "versions", cJSON_Parse(curve->versions));
    json_row_text(row, "status", curve_status_names[curve->status]);
    json_row_text(row, "stop_reason", curve->stop_reason);
    json_row_text(row, "message", curve->message);
    json_row_count(row, "best_batch", best ? best->batch : 0);
    json_row_number(row, "best_throughput", best ? best->throughput : NAN);
    if (rated_curve_generates(rated))
        json_row_number(row, "best_tokens_per_s",
                        best ? best->throughput * (double)rated->attributes.lengths.new_tokens
                             : NAN);
    json_row_count(row, "recommended_batch", recommended ? recommended->batch : 0);
    json_row_put(row, "recommended", recommended ? json_row_of_size(rated, recommended) : NULL);
    json_row_put(row, "source_only", cJSON_CreateBool(curve->source_only != 0));
    put_comparisons(row, rated);
    return row;
}

cJSON *json_row_of_point(const struct rated_curve *rated, const struct point *point) {
    cJSON *row = cJSON_CreateObject();
    json_row_number(row, "batch", (double)point->batch);
    json_row_text(row, "status", point_status_names[point->status]);
    json_row_text(row, "role", point_role_names[point->role]);
    json_row_number(row, "stage", (double)point->stage);
    json_row_number(row, "samples_taken", (double)point->samples_taken);
    json_row_number(row, "samples_kept", (double)point->samples_kept);
    json_row_text(row, "stop_reason", point->stop_reason);
    json_row_number(row, "mean_ms", point->mean_ms);
    json_row_number(row, "p50_ms", point->p50_ms);
    json_row_number(row, "p99_ms", point->p99_ms);
    json_row_number(row, "throughput", point->throughput);
    /* The stored interval knows only its own visit; the curve's other visits show the drift. */
    struct estimate visit = noise_of_visit(point);
    double widening =
        (1 + noise_margin(&rated->recommendation.noise, &visit)) / (1 + visit.sample_margin);
    json_row_put(
        row, "interval",
        json_rows_interval(point->interval_low / widening, point->interval_high * widening));
    json_row_number(row, "device_ms", point->device_ms);
    json_row_number(row, "compile_ms", point->compile_ms);
    json_row_count(row, "memory_bytes", point->memory_bytes);
    json_row_number(row, "power_w", point->power_w);
    json_row_number(row, "joules_per_item", point->joules_per_item);
    json_row_number(row, "sm_clock_mhz", point->sm_clock_mhz);
    json_row_number(row, "memory_clock_mhz", point->memory_clock_mhz);
    json_row_number(row, "temperature_c", point->temperature_c);
    json_row_text(row, "throttle", point->throttle);
    json_row_number(row, "other_processes", (double)point->other_processes);
    put_rates(row, rated, point, point->mean_ms);
    json_tokens_put_point(row, rated, point);
    json_row_number(row, "discrepancy", point->discrepancy);
    json_row_number(row, "output_error", point->output_error);
    json_row_put(row, "flags", flag_list(point->flags));
    json_row_number(row, "rank", (double)point->rank);
    json_row_text(row, "host", point->host);
    json_row_text(row, "device", point->device);
    json_row_text(row, "members", point->members);
    json_row_put(row, "notes", cJSON_Parse(point->notes));
    json_row_text(row, "message", point->message);
    json_row_text(row, "log", point->log);
    return row;
}

static cJSON *json_row_of_remark(const struct remark *remark, bool failure) {
    const struct point *failed = failure ? remark->point : NULL;
    cJSON *row = cJSON_CreateObject(), *batches = cJSON_CreateArray();
    char *label = curve_label(remark->curve);
    for (size_t i = 0; i < remark->batches.count; i++)
        cJSON_AddItemToArray(batches, cJSON_CreateNumber((double)remark->batches.at[i]));
    json_row_text(row, "curve", label);
    json_row_text(row, "device_class", remark->curve->device_class);
    json_row_put(row, "batches", batches);
    json_row_text(row, "host", remark->point ? remark->point->host : NULL);
    json_row_text(row, "detail", failed && failed->status == POINT_WRONG ? failed->message : NULL);
    json_row_text(row, "log", failed ? failed->log : NULL);
    free(label);
    return row;
}

cJSON *json_row_of_remarks(const struct remark_group *group) {
    cJSON *row = cJSON_CreateObject(), *curves = cJSON_CreateArray();
    for (size_t i = 0; i < group->remarks.count; i++)
        cJSON_AddItemToArray(curves, json_row_of_remark(&group->remarks.at[i], group->failure));
    json_row_text(row, "cause", group->cause);
    json_row_put(row, "failure", cJSON_CreateBool(group->failure));
    json_row_put(row, "curves", curves);
    return row;
}

void json_rows_add_axis_columns(struct table *table, bool competing) {
    static const struct column lengths[] = {{"prompt_tokens", "prompt", .in_title = TITLE_IF_SAME},
                                            {"new_tokens", "new tokens", .in_title = TITLE_IF_SAME},
                                            {0}};
    for (size_t i = 0; i < VARIANT_AXIS_COUNT; i++) {
        const struct column axis[] = {{variant_axes[i].name, .in_title = TITLE_IF_SAME}, {0}};
        if (variant_axes[i].competes == competing)
            table_add_columns(table, i == VARIANT_GENERATE ? lengths : axis);
    }
}

struct table json_rows_table(const struct decisions *decisions) {
    struct table table = {0};
    table_add_keys(&table, "model");
    json_rows_add_axis_columns(&table, false);
    bool has_gangs = false;
    for (size_t i = 0; i < decisions->curves.count; i++)
        has_gangs |= decisions->curves.at[i].curve->gpus > 1;
    if (has_gangs)
        table_add_columns(&table, (struct column[]){{"gpus", .in_title = TITLE_IF_SAME}, {0}});
    table.name_columns = table.columns.count;
    return table;
}

cJSON *json_row_of_device(const struct device *device) {
    cJSON *row = cJSON_CreateObject();
    json_row_text(row, "device", device->device);
    json_row_text(row, "host", device->host);
    json_row_number(row, "rank", (double)device->rank);
    json_row_text(row, "device_class", device->device_class);
    json_row_text(row, "state", device_state_names[device->state]);
    json_row_text(row, "message", device->message);
    return row;
}
