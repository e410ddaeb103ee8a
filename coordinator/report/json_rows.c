#include "coordinator/report/json_rows.h"

#include <math.h>

#include "coordinator/analysis/caveats.h"

/* Keys are literals or fields' names, so they need no copy. */
static void put(cJSON *object, const char *key, cJSON *value) {
    cJSON_AddItemToObjectCS(object, key, value ? value : cJSON_CreateNull());
}

static cJSON *number(double value) {
    return isfinite(value) ? cJSON_CreateNumber(value) : cJSON_CreateNull();
}

static cJSON *positive(int64_t value) {
    return number(value > 0 ? (double)value : NAN);
}

static cJSON *text(const char *value) {
    return *value ? cJSON_CreateString(value) : NULL;
}

static cJSON *interval(double low, double high) {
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

static void put_task(cJSON *object, const struct rated_curve *rated) {
    const struct curve *curve = rated->curve;
    put(object, "model", cJSON_CreateString(curve->model));
    put(object, "dims", text(rated->attributes.dims));
    put(object, "shape", text(rated->attributes.shape));
    put(object, "device_class", cJSON_CreateString(curve->device_class));
    put(object, "gpus", number((double)curve->gpus));
    put(object, "device", text(curve->device));
    put(object, "latency_budget_ms", number(rated->latency_budget_ms));
}

/* The contender may be NULL. */
static void put_entrant(cJSON *object, const struct rated_curve *rated) {
    put(object, "backend", rated ? text(rated->curve->backend) : NULL);
    put(object, "dtype", rated ? text(rated->attributes.dtype) : NULL);
    put(object, "parallel", rated ? text(rated->attributes.parallel) : NULL);
}

static void put_standing(cJSON *object, const struct rated_curve *rated) {
    bool judged = rated && !isnan(rated->latency_budget_ms);
    const struct rated_curve *baseline = rated ? rated->baseline : NULL;
    put(object, "budget_verified",
        judged ? cJSON_CreateBool(rated->recommendation.budget_verified) : NULL);
    put(object, "baseline", baseline ? text(baseline->curve->backend) : NULL);
    put(object, "speedup", number(rated ? rated->speedup : NAN));
    put(object, "scaling_efficiency", number(rated ? rated->efficiency : NAN));
}

static void put_rates(cJSON *object, const struct rated_curve *rated, const struct point *point,
                      double mean_ms) {
    struct rates rates =
        point ? rated_curve_rates(rated, point, mean_ms) : (struct rates){NAN, NAN, NAN, NAN};
    put(object, "tflops", number(rates.tflops));
    put(object, "message_bytes",
        number(point && rated->attributes.moves_bytes ? point->bytes : NAN));
    put(object, "algbw_gb_s", number(rates.algorithm_bandwidth));
    put(object, "busbw_gb_s", number(rates.bus_bandwidth));
    put(object, "cost_per_million", number(rates.cost_per_million));
}

/* The size may be NULL. */
static void put_size(cJSON *object, const struct rated_curve *rated,
                     const struct batch_stats *size) {
    static const struct batch_stats unknown = {.throughput = NAN,
                                               .interval_low = NAN,
                                               .mean_ms = NAN,
                                               .p50_ms = NAN,
                                               .p99_ms = NAN,
                                               .joules_per_item = NAN};
    size = size ? size : &unknown;
    bool limited = size->memory_bytes > 0 && size->memory_limit_bytes > 0;
    put(object, "batch", positive(size->batch));
    put(object, "throughput", number(size->throughput));
    put(object, "interval", interval(size->interval_low, size->interval_high));
    put(object, "mean_ms", number(size->mean_ms));
    put(object, "p50_ms", number(size->p50_ms));
    put(object, "p99_ms", number(size->p99_ms));
    put(object, "samples", positive(size->tail_samples));
    put(object, "memory_bytes", positive(size->memory_bytes));
    put(object, "headroom",
        number(limited ? 1 - (double)size->memory_bytes / (double)size->memory_limit_bytes : NAN));
    put(object, "joules_per_item", number(size->joules_per_item));
    put_rates(object, rated, size->point, size->mean_ms);
}

cJSON *json_row_of_size(const struct rated_curve *rated, const struct batch_stats *size) {
    cJSON *object = cJSON_CreateObject();
    put_size(object, rated, size);
    return object;
}

static bool is_other_in_budget(const struct rated_curve *rated, const struct batch_stats *size) {
    return size != rated->recommendation.recommended && !(size->p99_ms > rated->latency_budget_ms);
}

static cJSON *tied_batches(const struct rated_curve *winner) {
    cJSON *list = cJSON_CreateArray();
    for (size_t i = 0; winner && i < winner->recommendation.sizes.count; i++) {
        const struct batch_stats *size = &winner->recommendation.sizes.at[i];
        if (is_other_in_budget(winner, size) &&
            batch_stats_tied(size, winner->recommendation.recommended))
            cJSON_AddItemToArray(list, positive(size->batch));
    }
    return list;
}

static cJSON *alternative(const struct rated_curve *rated, const struct batch_stats *size) {
    cJSON *object = cJSON_CreateObject();
    put_entrant(object, rated);
    put(object, "batch", positive(size->batch));
    put(object, "throughput", number(size->throughput));
    put(object, "p99_ms", number(size->p99_ms));
    return object;
}

/* The next backend or precision; where there is none, the winner's next best batch size. */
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
    cJSON *object = alternative(second ? second : winner, next);
    put(object, "ratio", number(next->throughput / winner->recommendation.recommended->throughput));
    put(object, "tie",
        cJSON_CreateBool(batch_stats_tied(next, winner->recommendation.recommended)));
    return object;
}

/* Where nothing meets the budget, what comes nearest. */
static cJSON *closest(const struct decision *decision) {
    const struct rated_curve *owner = NULL;
    const struct batch_stats *lowest = NULL;
    for (size_t i = 0; !decision->winner && i < decision->count; i++) {
        const struct recommendation *recommendation = &decision->curves[i].recommendation;
        for (size_t j = 0; j < recommendation->sizes.count; j++) {
            if (!lowest || recommendation->sizes.at[j].p99_ms < lowest->p99_ms) {
                lowest = &recommendation->sizes.at[j];
                owner = &decision->curves[i];
            }
        }
    }
    return lowest ? alternative(owner, lowest) : NULL;
}

cJSON *json_row_of_decision(const struct decision *decision) {
    const struct rated_curve *winner = decision->winner;
    cJSON *object = cJSON_CreateObject(), *caveats = cJSON_CreateArray();
    put_task(object, winner ? winner : &decision->curves[0]);
    put_entrant(object, winner);
    put_size(object, winner, winner ? winner->recommendation.recommended : NULL);
    put_standing(object, winner);
    put(object, "runner_up", runner_up(decision));
    put(object, "tied_batches", tied_batches(winner));
    put(object, "closest", closest(decision));
    for (size_t i = 0; caveat_at(i); i++)
        if (caveat_at(i)->applies(decision))
            cJSON_AddItemToArray(caveats, cJSON_CreateString(caveat_at(i)->word));
    put(object, "caveats", caveats);
    return object;
}

cJSON *json_row_of_curve(const struct rated_curve *rated) {
    const struct curve *curve = rated->curve;
    const struct recommendation *recommendation = &rated->recommendation;
    cJSON *object = cJSON_CreateObject(), *variant = cJSON_Parse(curve->variant);
    put_task(object, rated);
    put(object, "variant", variant ? variant : cJSON_CreateObject());
    put_entrant(object, rated);
    put(object, "fingerprint", text(curve->fingerprint));
    put(object, "versions", cJSON_Parse(curve->versions));
    put(object, "status", text(curve_status_names[curve->status]));
    put(object, "stop_reason", text(curve->stop_reason));
    put(object, "message", text(curve->message));
    put(object, "best_batch", positive(recommendation->best ? recommendation->best->batch : 0));
    put(object, "best_throughput",
        number(recommendation->best ? recommendation->best->throughput : NAN));
    put(object, "recommended_batch",
        positive(recommendation->recommended ? recommendation->recommended->batch : 0));
    put(object, "recommended",
        recommendation->recommended ? json_row_of_size(rated, recommendation->recommended) : NULL);
    put(object, "max_batch", positive(recommendation->max_batch));
    put_standing(object, rated);
    return object;
}

static void put_telemetry(cJSON *object, const struct point *point) {
    put(object, "power_w", number(point->power_w));
    put(object, "joules_per_item", number(point->joules_per_item));
    put(object, "sm_clock_mhz", number(point->sm_clock_mhz));
    put(object, "memory_clock_mhz", number(point->memory_clock_mhz));
    put(object, "temperature_c", number(point->temperature_c));
    put(object, "throttle", text(point->throttle));
    put(object, "other_processes", number((double)point->other_processes));
}

cJSON *json_row_of_point(const struct rated_curve *rated, const struct point *point) {
    cJSON *object = cJSON_CreateObject();
    put(object, "batch", number((double)point->batch));
    put(object, "status", text(point_status_names[point->status]));
    put(object, "role", text(point_role_names[point->role]));
    put(object, "stage", number((double)point->stage));
    put(object, "samples_taken", number((double)point->samples_taken));
    put(object, "samples_kept", number((double)point->samples_kept));
    put(object, "stop_reason", text(point->stop_reason));
    put(object, "mean_ms", number(point->mean_ms));
    put(object, "p50_ms", number(point->p50_ms));
    put(object, "p99_ms", number(point->p99_ms));
    put(object, "throughput", number(point->throughput));
    put(object, "interval", interval(point->interval_low, point->interval_high));
    put(object, "device_ms", number(point->device_ms));
    put(object, "compile_ms", number(point->compile_ms));
    put(object, "memory_bytes", positive(point->memory_bytes));
    put_telemetry(object, point);
    put_rates(object, rated, point, point->mean_ms);
    put(object, "discrepancy", number(point->discrepancy));
    put(object, "flags", flag_list(point->flags));
    put(object, "rank", number((double)point->rank));
    put(object, "host", text(point->host));
    put(object, "device", text(point->device));
    put(object, "members", text(point->members));
    put(object, "notes", cJSON_Parse(point->notes));
    put(object, "message", text(point->message));
    put(object, "log", text(point->log));
    return object;
}

static cJSON *json_row_of_remark(const struct remark *remark, bool failure) {
    const struct point *failed = failure ? remark->point : NULL;
    cJSON *object = cJSON_CreateObject(), *batches = cJSON_CreateArray();
    char *label = curve_label(remark->curve);
    for (size_t i = 0; i < remark->batches.count; i++)
        cJSON_AddItemToArray(batches, positive(remark->batches.at[i]));
    put(object, "curve", text(label));
    put(object, "device_class", text(remark->curve->device_class));
    put(object, "batches", batches);
    put(object, "host", remark->point ? text(remark->point->host) : NULL);
    put(object, "detail", failed && failed->status == POINT_WRONG ? text(failed->message) : NULL);
    put(object, "log", failed ? text(failed->log) : NULL);
    free(label);
    return object;
}

cJSON *json_row_of_remarks(const struct remark_group *group) {
    cJSON *object = cJSON_CreateObject(), *curves = cJSON_CreateArray();
    for (size_t i = 0; i < group->remarks.count; i++)
        cJSON_AddItemToArray(curves, json_row_of_remark(&group->remarks.at[i], group->failure));
    put(object, "cause", text(group->cause));
    put(object, "failure", cJSON_CreateBool(group->failure));
    put(object, "curves", curves);
    return object;
}
