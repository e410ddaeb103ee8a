#include <inttypes.h>
#include <math.h>

#include "common/util/log.h"
#include "coordinator/analysis/finalize.h"
#include "coordinator/sweep/state.h"

void result_handler_store_point(struct sweep *sweep, const struct curve *curve,
                                struct point *point) {
    record_set_text(&point->id, hash_unique().hex);
    record_set_text(&point->curve, curve->id);
    record_set_text(&point->run, sweep->run->id);
    sweep_note(sweep, &point_type, results_put(sweep->results, &point_type, point));
}

static void take_versions(struct sweep *sweep, struct curve_plan *planned, const cJSON *load) {
    struct curve *curve = planned->curve;
    const cJSON *reported = json_get(load, "versions");
    char *versions = reported && reported->child ? json_print_sorted(reported) : text_copy("");
    if (planned->need == NEED_VERIFYING) {
        resume_verify(sweep, planned, versions);
    } else if (!*curve->versions) {
        curve_set_versions(curve, versions);
    } else if (!text_equal(curve->versions, versions)) {
        progress_warn_once(sweep, "the runtimes of %s differ within %s: %s and %s", curve->backend,
                           curve->device_class, curve->versions, versions);
    }
    free(versions);
}

/* Returns whether the sizes to try have changed. */
static bool take_load(struct sweep *sweep, struct curve_plan *planned, const cJSON *load) {
    take_versions(sweep, planned, load);
    struct curve *curve = planned->curve;
    if (planned->need == NEED_VERIFYING)
        return false;
    record_set_text(&curve->dtype, json_text(load, "dtype", curve->dtype));
    int64_t fixed = json_integer(load, "fixed_batch", 0);
    bool newly_fixed = fixed > 0 && !curve->fixed_batch;
    if (newly_fixed) {
        curve->fixed_batch =
            (int64_t)fmin((double)fixed * (double)task_builder_min_batch(planned), 0x1p53);
        record_set_textf(&curve->message, "it takes only batches of %" PRId64, curve->fixed_batch);
        struct curve_settings settings = task_builder_settings(sweep, planned);
        schedule_change_search(planned->state, &settings.search);
    }
    if (newly_fixed || !curve->points.count)
        sweep_note(sweep, &curve_type, curve);
    return newly_fixed;
}

static void take_warnings(struct sweep *sweep, struct curve *curve, const cJSON *result) {
    const cJSON *warnings = json_get(result, "warnings"), *warning;
    cJSON_ArrayForEach (warning, warnings) {
        if (!cJSON_IsString(warning))
            continue;
        progress_warn_once(sweep, "%s: %s", curve->model, warning->valuestring);
        if (curve->status == CURVE_PARTIAL && (!*curve->message || !curve->points.count))
            record_set_text(&curve->message, warning->valuestring);
    }
}

static void name_members(const struct sweep *sweep, const struct scheduled_task *scheduled,
                         struct point *point) {
    struct text devices = {0}, hosts = {0};
    for (size_t i = 0; i < scheduled->members.count; i++) {
        const struct device *device = sweep_device(sweep, scheduled->members.at[i]);
        text_addf(&devices, "%s%s", i ? "," : "", device->device);
        text_addf(&hosts, "%s%s", i ? ", " : "", place_of(device->host, device->device).text);
    }
    record_set_text(&point->members, devices.data);
    /* Members wait for each other, so the first to time out need not be the one that hung. */
    if (point->status == POINT_TIMEOUT)
        record_set_textf(&point->message, "%s; the gang: %s", point->message, hosts.data);
    free(hosts.data);
    free(devices.data);
}

static struct points read_points(const struct sweep *sweep, const struct scheduled_task *scheduled,
                                 const cJSON *result) {
    struct points points = {0};
    const cJSON *list = json_get(result, "points"), *item;
    cJSON_ArrayForEach (item, list) {
        struct error error = {0};
        struct point *point = record_from_json(&point_type, item, &error);
        if (!point) {
            log_warning("rank %d: %s", scheduled->members.at[0], error.message);
            continue;
        }
        if (scheduled->members.count > 1)
            name_members(sweep, scheduled, point);
        vec_push(&points, point);
    }
    return points;
}

/* Asking again for what gave nothing would never end. */
static struct point *unexplained_failure(const struct sweep *sweep,
                                         const struct scheduled_task *scheduled) {
    const struct device *device = sweep_device(sweep, scheduled->members.at[0]);
    struct point *point = record_new(&point_type);
    char *label = curve_label(((const struct curve_plan *)scheduled->owner)->curve);
    point->batch = scheduled->steps[0].batch;
    point->status = POINT_FAILED;
    point->rank = device->rank;
    record_set_text(&point->host, device->host);
    record_set_text(&point->device, device->device);
    record_set_textf(&point->message,
                     "%s: %s / batch %" PRId64 ": its probes disagree on fixed_batch",
                     place_of(device->host, device->device).text, label, point->batch);
    free(label);
    return point;
}

/* Rank 0 shares the journal's disk; another rank's trouble may be its node's alone. */
static void take_unwritable(struct sweep *sweep, int rank, const char *message) {
    const struct device *device = sweep_device(sweep, rank);
    if (text_equal(device->host, sweep->run->host)) {
        error_record(sweep->error, STATUS_CANNOT_WRITE, "%s", message);
    } else {
        log_warning("%s (rank %d) is retired: %s", place_of(device->host, device->device).text,
                    rank, message);
        event_loop_drop_worker(sweep, rank, DEVICE_RETIRED);
    }
}

static void keep_points(struct sweep *sweep, struct curve_plan *planned,
                        const struct points *points) {
    for (size_t i = 0; i < points->count; i++) {
        if (planned->need == NEED_VERIFYING) {
            vec_push(&sweep->unstored, points->at[i]);
            continue;
        }
        result_handler_store_point(sweep, planned->curve, points->at[i]);
    }
    if (planned->need != NEED_VERIFYING)
        finalize_curve_outputs(planned->curve);
}

static void drop_points(const struct points *points, bool is_retried) {
    for (size_t i = 0; i < points->count; i++) {
        const struct point *point = points->at[i];
        bool expected = point->status == POINT_OOM || point->flags & FLAG_UNSUPPORTED;
        if (is_retried && !point_ran(point) && !expected)
            log_warning("%s; trying again", point->message);
        record_free(&point_type, points->at[i]);
    }
}

void result_handler_result(struct sweep *sweep, int rank, const cJSON *result) {
    const struct scheduled_task *scheduled = schedule_running(sweep->schedule, rank);
    if (!scheduled || scheduled->members.at[0] != rank ||
        sweep->first_number + scheduled->number != json_integer(result, "number", 0))
        return;
    if (json_get(result, "unwritable")) {
        take_unwritable(sweep, rank, json_text(result, "unwritable", ""));
        return;
    }
    struct curve_plan *planned = scheduled->owner;
    const cJSON *load = json_get(result, "load");
    bool cancelled = scheduled->cancelled;
    bool resized = load && !cancelled && take_load(sweep, planned, load);
    take_warnings(sweep, planned->curve, result);
    struct points points = read_points(sweep, scheduled, result);
    if (!points.count && !cancelled && !resized)
        vec_push(&points, unexplained_failure(sweep, scheduled));
    task_log_end(sweep, scheduled, points.count > 0);

    bool stand = schedule_judge(sweep->schedule, rank, &points, json_flag(result, "holds", false));
    if (stand) {
        keep_points(sweep, planned, &points);
        for (size_t i = 0; i < points.count; i++)
            progress_point(sweep, planned, points.at[i]);
    } else {
        drop_points(&points, !cancelled);
    }
    schedule_replan(sweep->schedule, planned->state);
    free(points.at);
}

static const struct point *first_failure(const struct curve *curve) {
    for (size_t i = 0; i < curve->points.count; i++)
        if (curve->points.at[i]->role != ROLE_SURPLUS && !point_ran(curve->points.at[i]))
            return curve->points.at[i];
    return NULL;
}

static bool has_usable_point(const struct curve *curve) {
    for (size_t i = 0; i < curve->points.count; i++)
        if (curve->points.at[i]->role != ROLE_SURPLUS && point_ran(curve->points.at[i]))
            return true;
    return false;
}

static void explain_failure(const struct curve_plan *planned) {
    struct curve *curve = planned->curve;
    const struct point *failure = first_failure(curve);
    if (!failure) {
        record_set_textf(&curve->message,
                         "none of its batch sizes can be split over %" PRId64 " devices",
                         curve->gpus);
        return;
    }
    record_set_text(&curve->message, failure->message);
    if (failure->flags & FLAG_AT_LOAD && failure->status != POINT_OOM)
        record_set_text(&curve->stop_reason,
                        failure->flags & FLAG_UNSUPPORTED ? "unsupported" : "load_failed");
    if (curve->kind == CURVE_SWEEP && planned_does_not_fit(planned, failure))
        curve->kind = CURVE_LEFT_OUT;
}

void result_handler_curve_end(struct sweep *sweep, struct curve_plan *planned,
                              const char *stop_reason) {
    struct curve *curve = planned->curve;
    if (planned->need == NEED_VERIFYING || !stop_reason)
        return;
    bool ran = has_usable_point(curve);
    planned->need = NEED_NOTHING;
    curve->status = ran ? CURVE_COMPLETE : CURVE_FAILED;
    record_set_text(&curve->stop_reason, ran && curve->fixed_batch ? "fixed_batch" : stop_reason);
    if (!ran)
        explain_failure(planned);
    sweep_note(sweep, &curve_type, curve);
    progress_curve(sweep, planned);
}
