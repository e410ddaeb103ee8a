#include "coordinator/status/status.h"

#include <math.h>

#include "coordinator/analysis/current.h"
#include "coordinator/analysis/run_end.h"

struct run *status_last_run(const struct results *results) {
    struct run *last = NULL;
    for (size_t i = 0; i < results->runs.count; i++) {
        struct run *run = results->runs.at[i];
        if (run->outcome == RUN_RUNNING)
            return run;
        if (!last || !(run->started < last->started))
            last = run;
    }
    return last;
}

static void list_canaries(const struct results *results, const struct run *run,
                          struct curves *curves) {
    for (size_t i = 0; i < results->curves.count; i++) {
        struct curve *curve = results->curves.at[i];
        if (curve->kind == CURVE_CANARY && text_equal(curve->run, run->id))
            vec_push(curves, curve);
    }
}

static void count_curve(const struct curve *curve, struct sweep_status *status) {
    size_t failures_before = status->failures.count;
    bool failed = curve->status == CURVE_FAILED;
    status->curves[curve->status]++;
    for (size_t i = 0; i < curve->points.count; i++) {
        const struct point *point = curve->points.at[i];
        if (point->role == ROLE_SURPLUS)
            continue;
        status->points_done++;
        if (!point_usable(point) && (point->status != POINT_OOM || failed))
            vec_push(&status->failures, (struct status_failure){curve, point});
    }
    if (failed && status->failures.count == failures_before)
        vec_push(&status->failures, (struct status_failure){curve, NULL});
}

static void list_workers(const struct results *results, const struct run *run, double now,
                         struct sweep_status *status) {
    bool live = run->outcome == RUN_RUNNING;
    struct map task_records = {0}; /* by the id of their device */
    for (size_t i = 0; i < results->task_records.count; i++) {
        struct task_record *task = results->task_records.at[i];
        if (!task->flying)
            continue;
        char *device = results_device_id(task->run, task->rank);
        map_put(&task_records, device, task);
        free(device);
    }
    for (size_t i = 0; i < results->devices.count; i++) {
        const struct device *device = results->devices.at[i];
        if (!text_equal(device->run, run->id))
            continue;
        const struct task_record *task = map_get(&task_records, device->id);
        const struct curve *curve = task ? results_find(results, &curve_type, task->curve) : NULL;
        vec_push(&status->workers,
                 (struct status_worker){device, task, curve, run, live,
                                        task && live ? fmax(now - task->started, 0) : NAN});
    }
    map_free(&task_records);
}

struct status_times status_add_run(const struct results *results, const struct run *run, double now,
                                   struct sweep_status *status) {
    const struct progress *progress = results_find(results, &progress_type, run->id);
    bool live = run->outcome == RUN_RUNNING;
    /* This machine's clock may be behind that of the run. */
    double end = fmax(run_end(results, run), live ? now : -INFINITY);
    struct status_times times = {end - run->started, NAN, NAN, NAN};
    if (run_is_done(run)) {
        times.points_left = times.seconds_left = 0;
    } else if (progress) {
        times.points_left = (double)progress->points_left;
        double left = progress->seconds_left - (live ? fmax(now - progress->updated, 0) : 0);
        times.seconds_left = left < 0 ? 0 : left;
        times.expected_end = live ? round(now + times.seconds_left) : NAN;
    }
    list_workers(results, run, end, status);
    return times;
}

void status_assess(const struct results *results, double now, struct sweep_status *status) {
    *status = (struct sweep_status){.run = status_last_run(results),
                                    .times = {NAN, NAN, NAN, NAN},
                                    .missing = &results->missing};
    struct curves curves = {0};
    current_curves(results, &curves);
    if (!curves.count && status->run)
        list_canaries(results, status->run, &curves);
    for (size_t i = 0; i < curves.count; i++)
        count_curve(curves.at[i], status);
    free(curves.at);
    if (status->run)
        status->times = status_add_run(results, status->run, now, status);
}

void status_free(struct sweep_status *status) {
    free(status->parts.at);
    free(status->workers.at);
    free(status->failures.at);
}
