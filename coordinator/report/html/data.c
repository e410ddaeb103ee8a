#include "coordinator/report/html/data.h"

#include <math.h>

#include "coordinator/analysis/caveats.h"
#include "coordinator/report/json_rows.h"

/* Frees the value. The page grows value by value, because a cJSON tree of all the data would be
 * many times larger than its text. */
static void add_value(struct text *page, cJSON *value) {
    char *safe = format_json(value);
    const char *at = safe;
    for (const char *bracket; (bracket = strchr(at, '<')); at = bracket + 1) {
        text_add_bytes(page, at, (size_t)(bracket - at));
        text_add(page, "\\u003c");
    }
    text_add(page, at);
    free(safe);
    cJSON_Delete(value);
}

static void add_item(struct text *page, cJSON *item) {
    text_add(page, page->data[page->length - 1] == '[' ? "\n" : ",\n");
    add_value(page, item);
}

static cJSON *without_nulls(cJSON *object) {
    for (cJSON *item = object->child, *next; item; item = next) {
        next = item->next;
        if (cJSON_IsNull(item))
            cJSON_Delete(cJSON_DetachItemViaPointer(object, item));
    }
    return object;
}

static cJSON *curve_data(const struct rated_curve *rated, bool winner) {
    cJSON *curve = without_nulls(json_row_of_curve(rated));
    cJSON *sizes = cJSON_AddArrayToObject(curve, "sizes");
    cJSON *failures = cJSON_AddArrayToObject(curve, "failures");
    cJSON_AddBoolToObject(curve, "winner", winner);
    for (size_t i = 0; i < rated->recommendation.sizes.count; i++)
        cJSON_AddItemToArray(
            sizes, without_nulls(json_row_of_size(rated, &rated->recommendation.sizes.at[i])));
    struct points points = current_sorted_points(rated->curve);
    for (size_t i = 0; i < points.count; i++)
        if (points.at[i]->role != ROLE_SURPLUS && !point_usable(points.at[i]))
            cJSON_AddItemToArray(failures, without_nulls(json_row_of_point(rated, points.at[i])));
    free(points.at);
    return curve;
}

static void add_decisions(const struct report *report, struct text *page) {
    for (size_t i = 0; i < report->decisions.list.count; i++) {
        const struct decision *decision = &report->decisions.list.at[i];
        cJSON *row = without_nulls(json_row_of_decision(decision));
        cJSON *curves = cJSON_AddArrayToObject(row, "curves");
        for (size_t j = 0; j < decision->count; j++) {
            const struct rated_curve *rated = &decision->curves[j];
            cJSON_AddItemToArray(curves, curve_data(rated, rated == decision->winner));
        }
        add_item(page, row);
    }
}

static void add_remarks(const struct report *report, struct text *page) {
    struct remarks remarks;
    remarks_gather(&report->decisions, &remarks);
    for (size_t i = 0; i < remarks.groups.count; i++)
        add_item(page, json_row_of_remarks(remarks.groups.at[i]));
    remarks_free(&remarks);
}

static void add_health(const struct report *report, struct text *page) {
    const cJSON *device;
    cJSON_ArrayForEach (device, report->health)
        add_item(page, cJSON_Duplicate(device, true));
}

static void add_runs(const struct report *report, struct text *page) {
    for (size_t i = 0; i < report->results->runs.count; i++) {
        const struct run *run = report->results->runs.at[i];
        cJSON *object = cJSON_CreateObject();
        cJSON_AddStringToObject(object, "id", run->id);
        cJSON_AddNumberToObject(object, "started", run->started);
        cJSON_AddStringToObject(object, "outcome", run_outcome_names[run->outcome]);
        cJSON_AddStringToObject(object, "slurm_job", run->slurm_job);
        add_item(page, object);
    }
}

static void add_workers(const struct report *report, struct text *page) {
    for (size_t i = 0; i < report->results->devices.count; i++) {
        const struct device *device = report->results->devices.at[i];
        cJSON *object = cJSON_CreateObject();
        cJSON_AddStringToObject(object, "run", device->run);
        cJSON_AddNumberToObject(object, "rank", (double)device->rank);
        cJSON_AddStringToObject(object, "host", device->host);
        cJSON_AddStringToObject(object, "device", device->device);
        add_item(page, object);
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
static void add_work(const struct report *report, struct text *page) {
    for (size_t i = 0; i < report->results->curves.count; i++) {
        const struct curve *curve = report->results->curves.at[i];
        cJSON *object = cJSON_CreateObject(), *spans = cJSON_AddArrayToObject(object, "spans");
        char *label = curve_label(curve);
        cJSON_AddStringToObject(object, "label", label);
        for (size_t j = 0; j < curve->points.count; j++)
            if (isfinite(curve->points.at[j]->started) && isfinite(curve->points.at[j]->elapsed_s))
                cJSON_AddItemToArray(spans, span_of(curve->points.at[j]));
        add_item(page, object);
        free(label);
    }
}

static cJSON *about(const struct report *report) {
    struct sustained sustained = remarks_sustained(&report->decisions);
    cJSON *object = cJSON_CreateObject(), *caveats = cJSON_AddObjectToObject(object, "caveats");
    for (size_t i = 0; caveat_at(i); i++) {
        const char *other = json_text(caveats, caveat_at(i)->word, ""); /* a word may repeat */
        char *meaning = text_format("%s%s%s", other, *other ? ", or " : "", caveat_at(i)->meaning);
        json_set(caveats, caveat_at(i)->word, cJSON_CreateString(meaning));
        free(meaning);
    }
    cJSON_AddStringToObject(object, "version", BATCHSWEEP_VERSION);
    cJSON_AddStringToObject(object, "scope", caveat_of_scope);
    cJSON_AddNumberToObject(object, "sustained_runs", (double)sustained.runs);
    cJSON_AddNumberToObject(object, "sustained_seconds", sustained.device_seconds);
    return object;
}

void data_add(const struct report *report, struct text *page) {
    static const struct {
        const char *key;
        void (*add)(const struct report *report, struct text *page);
    } lists[] = {{"decisions", add_decisions}, {"remarks", add_remarks}, {"health", add_health},
                 {"runs", add_runs},           {"workers", add_workers}, {"work", add_work}};
    text_add(page, "{\"about\":");
    add_value(page, about(report));
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        text_addf(page, ",\n\"%s\":[", lists[i].key);
        lists[i].add(report, page);
        text_add(page, "]");
    }
    text_add(page, "}");
}
