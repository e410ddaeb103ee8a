#include "coordinator/report/html/html.h"
#include "coordinator/analysis/device_time.h"

#include <math.h>

#include "coordinator/analysis/caveats.h"
#include "coordinator/capacity/capacity_page.h"
#include "coordinator/report/hardware_json.h"
#include "coordinator/report/html/page/page.h"
#include "coordinator/report/json_rows.h"

/* The report's own scripts in page/, which the build embeds. */
extern const char html_script[];

static cJSON *curve_data(const struct rated_curve *rated, bool winner) {
    cJSON *curve = page_without_nulls(json_row_of_curve(rated));
    cJSON *sizes = cJSON_AddArrayToObject(curve, "sizes");
    cJSON *failures = cJSON_AddArrayToObject(curve, "failures");
    cJSON_AddBoolToObject(curve, "winner", winner);
    for (size_t i = 0; i < rated->recommendation.sizes.count; i++)
        cJSON_AddItemToArray(
            sizes, page_without_nulls(json_row_of_size(rated, &rated->recommendation.sizes.at[i])));
    struct points points = current_sorted_points(rated->curve);
    for (size_t i = 0; i < points.count; i++)
        if (points.at[i]->role != ROLE_SURPLUS && !point_usable(points.at[i]))
            cJSON_AddItemToArray(failures,
                                 page_without_nulls(json_row_of_point(rated, points.at[i])));
    free(points.at);
    return curve;
}

static void add_decisions(const struct decisions *decisions, struct text *page) {
    for (size_t i = 0; i < decisions->list.count; i++) {
        const struct decision *decision = &decisions->list.at[i];
        cJSON *row = page_without_nulls(json_row_of_decision(decision));
        cJSON *curves = cJSON_AddArrayToObject(row, "curves");
        for (size_t j = 0; j < decision->count; j++) {
            const struct rated_curve *rated = &decision->curves[j];
            cJSON_AddItemToArray(curves, curve_data(rated, rated == decision->winner));
        }
        page_add_item(page, row);
    }
}

static void add_hardware(const struct decisions *decisions, struct text *page) {
    struct hardware hardware;
    hardware_make(decisions, &hardware);
    cJSON *verdict;
    for (size_t i = 0; (verdict = hardware_json(&hardware, i)); i++)
        page_add_item(page, verdict);
    hardware_free(&hardware);
}

static void add_remarks(const struct decisions *decisions, struct text *page) {
    struct remarks remarks;
    remarks_gather(decisions, &remarks);
    for (size_t i = 0; i < remarks.groups.count; i++)
        page_add_item(page, json_row_of_remarks(remarks.groups.at[i]));
    remarks_free(&remarks);
}

static void add_runs(const struct results *results, struct text *page) {
    for (size_t i = 0; i < results->runs.count; i++) {
        const struct run *run = results->runs.at[i];
        cJSON *object = cJSON_CreateObject();
        cJSON_AddStringToObject(object, "id", run->id);
        cJSON_AddNumberToObject(object, "started", run->started);
        cJSON_AddStringToObject(object, "outcome", run_outcome_names[run->outcome]);
        cJSON_AddStringToObject(object, "slurm_job", run->slurm_job);
        page_add_item(page, object);
    }
}

static void add_workers(const struct results *results, struct text *page) {
    for (size_t i = 0; i < results->devices.count; i++) {
        const struct device *device = results->devices.at[i];
        cJSON *object = cJSON_CreateObject();
        cJSON_AddStringToObject(object, "run", device->run);
        cJSON_AddNumberToObject(object, "rank", (double)device->rank);
        cJSON_AddStringToObject(object, "host", device->host);
        cJSON_AddStringToObject(object, "device", device->device);
        page_add_item(page, object);
    }
}

/* A timeline bar: [run, rank, start, seconds, setup seconds, batch, status, role, members] */
static cJSON *span_of(const struct point *point) {
    double setup_s = (fmax(point->load_ms, 0) + fmax(point->prepare_ms, 0)) / 1e3;
    double numbers[] = {(double)point->rank, point->started, point->elapsed_s, setup_s,
                        (double)point->batch};
    cJSON *span = cJSON_CreateArray();
    cJSON_AddItemToArray(span, cJSON_CreateString(point->run));
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        cJSON_AddItemToArray(span, cJSON_CreateNumber(round(numbers[i] * 1e4) / 1e4));
    cJSON_AddItemToArray(span, cJSON_CreateString(point_status_names[point->status]));
    cJSON_AddItemToArray(span, cJSON_CreateString(point_role_names[point->role]));
    cJSON_AddItemToArray(span, cJSON_CreateString(point->members));
    return span;
}

/* Ignores the filters, because a gap in the timeline must mean that a worker was idle. */
static void add_work(const struct results *results, struct text *page) {
    for (size_t i = 0; i < results->curves.count; i++) {
        const struct curve *curve = results->curves.at[i];
        cJSON *object = cJSON_CreateObject(), *spans = cJSON_AddArrayToObject(object, "spans");
        char *label = curve_label(curve);
        cJSON_AddStringToObject(object, "label", label);
        for (size_t j = 0; j < curve->points.count; j++)
            if (isfinite(curve->points.at[j]->started) && isfinite(curve->points.at[j]->elapsed_s))
                cJSON_AddItemToArray(spans, span_of(curve->points.at[j]));
        page_add_item(page, object);
        free(label);
    }
}

static cJSON *about(const struct decisions *decisions) {
    struct device_time time = device_time_of(decisions);
    cJSON *object = cJSON_CreateObject(), *caveats = cJSON_AddObjectToObject(object, "caveats");
    for (const struct caveat *caveat = caveat_list; caveat->word; caveat++)
        cJSON_AddStringToObject(caveats, caveat->word, caveat->meaning);
    cJSON_AddStringToObject(object, "version", BATCHSWEEP_VERSION);
    cJSON_AddStringToObject(object, "scope", caveat_of_scope(decisions));
    if (caveat_of_queueing_applies(decisions))
        cJSON_AddStringToObject(object, "queueing", caveat_of_queueing);
    cJSON_AddNumberToObject(object, "sustained_runs", (double)time.sustained_runs);
    cJSON_AddNumberToObject(object, "sustained_seconds", time.sustained_s);
    return object;
}

void html_add_data(const struct results *results, const struct decisions *decisions,
                   const cJSON *health, cJSON *plans, struct text *page) {
    text_add(page, "{\"about\":");
    page_add_value(page, about(decisions));
    text_add(page, ",\n\"missing\":");
    page_add_value(page, json_from_strings(&results->missing));
    text_add(page, ",\n\"decisions\":[");
    add_decisions(decisions, page);
    text_add(page, "],\n\"hardware\":[");
    add_hardware(decisions, page);
    text_add(page, "],\n\"remarks\":[");
    add_remarks(decisions, page);
    text_add(page, "],\n\"health\":");
    page_add_value(page, cJSON_Duplicate(health, true));
    text_add(page, ",\n\"capacity\":");
    page_add_value(page, plans);
    text_add(page, ",\n\"runs\":[");
    add_runs(results, page);
    text_add(page, "],\n\"workers\":[");
    add_workers(results, page);
    text_add(page, "],\n\"work\":[");
    add_work(results, page);
    text_add(page, "]}");
}

bool html_is_own(const char *head) {
    return page_is_own("report", head);
}

bool html_write(const struct results *results, const struct decisions *decisions,
                const cJSON *health, const char *path, struct error *error) {
    struct text data = {0};
    html_add_data(results, decisions, health, capacity_page_preview(decisions), &data);
    bool ok = page_write("report", data.data, html_script, path, error);
    free(data.data);
    return ok;
}
