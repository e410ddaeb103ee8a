#include "coordinator/sweep/result_handler.h"

#include <inttypes.h>
#include <math.h>

#include "common/util/log.h"
#include "coordinator/analysis/outputs.h"
#include "coordinator/search/strategy.h"
#include "coordinator/sweep/task_log.h"

/* The batch at which each member of a gang has this share. */
static int64_t whole_batch(const struct curve_plan *planned, int64_t share) {
    return (int64_t)fmin((double)share * (double)curve_plan_min_batch(planned), 0x1p53);
}

static void fix_batch(struct curve_plan *planned, int64_t batch) {
    planned->curve->fixed_batch = batch;
    struct curve_settings settings = curve_plan_settings(planned);
    schedule_change_search(planned->state, &settings.search);
}

/* A failure has shown that the model takes only one size. If the search starts at that size, it
 * goes on as it is, and the failure stays on the curve as what limits it. */
static void take_fixed_batch(struct result_handler *handler, struct curve_plan *planned,
                             int64_t share, const struct point *failure) {
    struct curve *curve = planned->curve;
    struct curve_settings settings = curve_plan_settings(planned);
    int64_t batch = whole_batch(planned, share);
    if (curve->fixed_batch || planned->need == NEED_VERIFYING ||
        batch == sizes_after(&settings.search, 0))
        return;
    fix_batch(planned, batch);
    record_set_text(&curve->message, failure->message);
    recorder_update(handler->recorder, &curve_type, curve);
}

/* Takes in what the probe said on loading. Returns whether the sizes to try have changed. */
static bool take_load(struct result_handler *handler, struct curve_plan *planned,
                      const struct reply *load) {
    struct curve *curve = planned->curve;
    if (planned->need == NEED_VERIFYING) {
        free(planned->loaded_versions);
        planned->loaded_versions = text_copy(load->versions);
        return false;
    }
    if (!*curve->versions)
        curve_set_versions(curve, load->versions);
    else if (!text_equal(curve->versions, load->versions))
        progress_warn_once(handler->meter, "the runtimes of %s differ within %s: %s and %s",
                           curve->backend, curve->device_class, curve->versions, load->versions);
    if (*load->dtype)
        record_set_text(&curve->dtype, load->dtype);
    record_set_text(&curve->own_dtype, load->own_dtype);
    record_set_text(&curve->converted_file, load->converted_file);
    curve->inputs_digest = load->inputs_digest;
    bool newly_fixed = load->fixed_batch > 0 && !curve->fixed_batch;
    if (newly_fixed) {
        fix_batch(planned, whole_batch(planned, load->fixed_batch));
        record_set_textf(&curve->message, "it takes only batches of %" PRId64, curve->fixed_batch);
    }
    if (newly_fixed || !curve->points.count)
        recorder_update(handler->recorder, &curve_type, curve);
    return newly_fixed;
}

static void take_warnings(struct result_handler *handler, struct curve *curve,
                          const struct strings *warnings) {
    for (size_t i = 0; i < warnings->count; i++) {
        progress_warn_once(handler->meter, "%s: %s", curve->model, warnings->at[i]);
        if (curve->status == CURVE_PARTIAL && (!*curve->message || !curve->points.count))
            record_set_text(&curve->message, warnings->at[i]);
    }
}

static void name_members(const struct result_handler *handler,
                         const struct scheduled_task *scheduled, struct point *point) {
    struct text devices = {0}, hosts = {0};
    for (size_t i = 0; i < scheduled->members.count; i++) {
        const struct device *device =
            assignment_device(handler->assignment, scheduled->members.at[i]);
        text_add_item(&devices, ",", "%s", device->device);
        text_add_item(&hosts, ", ", "%s", place_of(device->host, device->device).text);
    }
    record_set_text(&point->members, devices.data);
    /* Members wait for each other, so the first to time out need not be the one that hung. */
    if (point->status == POINT_TIMEOUT)
        record_set_textf(&point->message, "%s; the gang: %s", point->message, hosts.data);
    free(hosts.data);
    free(devices.data);
}

/* For a task that gave no point and no reason. Without a failure, it would be repeated forever. */
static struct point *unexplained_failure(const struct result_handler *handler,
                                         const struct scheduled_task *scheduled) {
    const struct device *device = assignment_device(handler->assignment, scheduled->members.at[0]);
    struct point *point = record_new(&point_type);
    char *label = curve_label(((const struct curve_plan *)scheduled->owner)->curve);
    point->batch = scheduled->steps[0].batch;
    point->status = POINT_FAILED;
    point_set_device(point, device);
    record_set_textf(&point->message,
                     "%s: %s / batch %" PRId64 ": its probes disagree on fixed_batch",
                     place_of(device->host, device->device).text, label, point->batch);
    free(label);
    return point;
}

static void keep_points(struct result_handler *handler, struct curve_plan *planned,
                        const struct points *points) {
    for (size_t i = 0; i < points->count; i++) {
        if (planned->need == NEED_VERIFYING)
            vec_push(&handler->unstored, points->at[i]);
        else
            recorder_add_point(handler->recorder, planned->curve, points->at[i]);
    }
    if (planned->need != NEED_VERIFYING)
        outputs_check_alone(planned->curve, &planned->outputs);
    for (size_t i = 0; i < points->count; i++)
        progress_point(handler->meter, planned, points->at[i]);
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

void result_handler_take(struct result_handler *handler, struct schedule *schedule,
                         const struct scheduled_task *scheduled, struct task_result *result) {
    struct curve_plan *planned = scheduled->owner;
    bool cancelled = scheduled->cancelled;
    bool resized = result->load && !cancelled && take_load(handler, planned, result->load);
    take_warnings(handler, planned->curve, &result->warnings);
    if (result->fixed_batch > 0 && result->points.count && !cancelled)
        take_fixed_batch(handler, planned, result->fixed_batch,
                         result->points.at[result->points.count - 1]);
    for (size_t i = 0; scheduled->members.count > 1 && i < result->points.count; i++)
        name_members(handler, scheduled, result->points.at[i]);
    if (!result->points.count && !cancelled && !resized)
        vec_push(&result->points, unexplained_failure(handler, scheduled));
    struct points points = {.at = result->points.at, .count = result->points.count};
    result->points.count = 0;
    task_log_end(handler->recorder, scheduled, points.count > 0);
    if (schedule_finish_task(schedule, scheduled->members.at[0], &points, result->still_loaded))
        keep_points(handler, planned, &points);
    else
        drop_points(&points, !cancelled);
    schedule_replan(schedule, planned->state);
}

void result_handler_end_curve(struct result_handler *handler, struct curve_plan *planned,
                              const char *stop_reason) {
    struct curve *curve = planned->curve;
    outputs_watch_free(&planned->outputs);
    if (planned->need != NEED_MEASURING || !stop_reason)
        return;
    planned->need = NEED_NOTHING;
    curve_plan_end(planned, stop_reason);
    recorder_update(handler->recorder, &curve_type, curve);
    progress_curve(handler->meter, curve);
}

void result_handler_free(struct result_handler *handler) {
    for (size_t i = 0; i < handler->unstored.count; i++)
        record_free(&point_type, handler->unstored.at[i]);
    free(handler->unstored.at);
}
