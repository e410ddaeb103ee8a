#include "coordinator/report/html/html.h"
#include "coordinator/analysis/device_time.h"

#include <math.h>

#include "common/util/file.h"
#include "common/util/log.h"
#include "coordinator/analysis/caveats.h"
#include "coordinator/report/json_rows.h"

/* The files of page/, which the build embeds. */
extern const char html_skeleton[], html_style[], html_script[];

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

static void add_decisions(const struct decisions *decisions, struct text *page) {
    for (size_t i = 0; i < decisions->list.count; i++) {
        const struct decision *decision = &decisions->list.at[i];
        cJSON *row = without_nulls(json_row_of_decision(decision));
        cJSON *curves = cJSON_AddArrayToObject(row, "curves");
        for (size_t j = 0; j < decision->count; j++) {
            const struct rated_curve *rated = &decision->curves[j];
            cJSON_AddItemToArray(curves, curve_data(rated, rated == decision->winner));
        }
        add_item(page, row);
    }
}

static void add_remarks(const struct decisions *decisions, struct text *page) {
    struct remarks remarks;
    remarks_gather(decisions, &remarks);
    for (size_t i = 0; i < remarks.groups.count; i++)
        add_item(page, json_row_of_remarks(remarks.groups.at[i]));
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
        add_item(page, object);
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
static void add_work(const struct results *results, struct text *page) {
    for (size_t i = 0; i < results->curves.count; i++) {
        const struct curve *curve = results->curves.at[i];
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

static cJSON *about(const struct decisions *decisions) {
    struct device_time time = device_time_of(decisions);
    cJSON *object = cJSON_CreateObject(), *caveats = cJSON_AddObjectToObject(object, "caveats");
    for (const struct caveat *caveat = caveat_list; caveat->word; caveat++)
        cJSON_AddStringToObject(caveats, caveat->word, caveat->meaning);
    cJSON_AddStringToObject(object, "version", BATCHSWEEP_VERSION);
    cJSON_AddStringToObject(object, "scope", caveat_of_scope);
    cJSON_AddNumberToObject(object, "sustained_runs", (double)time.sustained_runs);
    cJSON_AddNumberToObject(object, "sustained_seconds", time.sustained_s);
    return object;
}

void html_add_data(const struct results *results, const struct decisions *decisions,
                   const cJSON *health, struct text *page) {
    text_add(page, "{\"about\":");
    add_value(page, about(decisions));
    text_add(page, ",\n\"decisions\":[");
    add_decisions(decisions, page);
    text_add(page, "],\n\"remarks\":[");
    add_remarks(decisions, page);
    text_add(page, "],\n\"health\":");
    add_value(page, cJSON_Duplicate(health, true));
    text_add(page, ",\n\"runs\":[");
    add_runs(results, page);
    text_add(page, "],\n\"workers\":[");
    add_workers(results, page);
    text_add(page, "],\n\"work\":[");
    add_work(results, page);
    text_add(page, "]}");
}

/* Adds the skeleton up to the marker, and returns the text after the marker. */
static const char *add_until(struct text *page, const char *skeleton, const char *marker) {
    const char *found = strstr(skeleton, marker);
    text_add_bytes(page, skeleton, (size_t)(found - skeleton));
    return found + strlen(marker);
}

bool html_is_own(const char *head) {
    return text_starts_with(head, "<!doctype html>") &&
           strstr(head, "<title>batchsweep report</title>");
}

bool html_write(const struct results *results, const struct decisions *decisions,
                const cJSON *health, const char *path, struct error *error) {
    struct text page = {0};
    const char *rest = add_until(&page, html_skeleton, "@STYLE@");
    text_add(&page, html_style);
    rest = add_until(&page, rest, "@DATA@");
    html_add_data(results, decisions, health, &page);
    rest = add_until(&page, rest, "@AXES@");
    for (size_t i = 0; i < VARIANT_AXIS_COUNT; i++)
        text_addf(&page, "[\"%s\", %d],", variant_axes[i].name, variant_axes[i].competes);
    rest = add_until(&page, rest, "@SCRIPT@");
    text_add(&page, html_script);
    text_add(&page, rest);
    bool ok = file_replace(path, page.data, page.length, error);
    if (ok)
        log_info("wrote %s", path);
    free(page.data);
    return ok;
}
