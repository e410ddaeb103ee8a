#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "common/records/recommend.h"
#include "common/util/clock.h"
#include "common/util/log.h"
#include "coordinator/sweep/state.h"

static const double DRAWING_PERIOD_S = 0.2, ESTIMATE_PERIOD_S = 1;

enum {
    MAX_LISTED_DEVICES = 64,
    BAR_WIDTH = 24
};

static const char *plural(int64_t count) {
    return count == 1 ? "" : "s";
}

void progress_roster(const struct sweep *sweep) {
    const struct assignment *assignment = &sweep->assignment;
    log_info("batchsweep %s on %d rank%s", BATCHSWEEP_VERSION, sweep->heartbeat->size,
             plural(sweep->heartbeat->size));
    for (size_t each = 0; each < assignment->classes.count; each++) {
        const struct device_class *members = &assignment->classes.at[each];
        const char *driver = assignment_driver(assignment, each);
        log_info("  %zu x %s%s%s", members->ranks.count, members->name, *driver ? ", driver " : "",
                 driver);
        for (size_t i = 0; i < members->ranks.count && i < MAX_LISTED_DEVICES; i++) {
            const struct device *device = sweep_device(sweep, members->ranks.at[i]);
            log_info("    rank %-3" PRId64 " %s%s%s, %" PRId64 " thread%s on CPU %s", device->rank,
                     device->kind == DEVICE_GPU ? device->host : "",
                     device->kind == DEVICE_GPU ? " " : "", device->device, device->threads,
                     plural(device->threads), device->cpus);
        }
        if (members->ranks.count > MAX_LISTED_DEVICES)
            log_info("    and %zu more", members->ranks.count - MAX_LISTED_DEVICES);
    }
    struct text missing = {0};
    for (size_t i = 0; i < sweep->not_installed.count; i++)
        text_addf(&missing, "%s%s", i ? ", " : "", sweep->not_installed.at[i]);
    if (missing.length)
        log_info("Left out, since not installed: %s (see `batchsweep backends`)", missing.data);
    free(missing.data);
    for (size_t i = 0; i < assignment->warnings.count; i++)
        log_warning("%s", assignment->warnings.at[i]);
}

void progress_warn_once(struct sweep *sweep, const char *format, ...) {
    struct text text = {0};
    va_list args;
    va_start(args, format);
    text_vaddf(&text, format, args);
    va_end(args);
    if (!map_get(&sweep->warned, text.data))
        log_warning("%s", text.data);
    map_put(&sweep->warned, text.data, sweep);
    free(text.data);
}

static char *describe(const struct point *point) {
    if (point->status == POINT_OOM)
        return text_copy("out of memory");
    bool ok = point->status == POINT_OK;
    return text_format("%.*f items/s, %.4g ms%s%s", point->throughput < 100 ? 2 : 0,
                       point->throughput, point->mean_ms, ok ? "" : ", ",
                       ok ? "" : point_status_names[point->status]);
}

void progress_point(struct sweep *sweep, const struct curve_plan *planned,
                    const struct point *point) {
    if (planned->need == NEED_VERIFYING && !point_ran(point))
        log_warning("%s; its stored points are kept", point->message);
    if (planned->need == NEED_VERIFYING || planned_does_not_fit(planned, point))
        return;
    sweep->points_done += planned->curve->kind == CURVE_SWEEP;
    sweep->estimate_is_current = false;
    if (!point_ran(point) && point->status != POINT_OOM) {
        log_warning("%s", point->message);
    } else if (!sweep->on_terminal && planned->curve->kind == CURVE_SWEEP) {
        char *label = curve_label(planned->curve);
        char *result = describe(point);
        log_info("  %s / batch %" PRId64 "%s: %s (%s)", label, point->batch,
                 point->role == ROLE_CONFIRM ? " again" : "", result, point->device);
        free(result);
        free(label);
    }
}

void progress_curve(struct sweep *sweep, const struct curve_plan *planned) {
    const struct curve *curve = planned->curve;
    if (curve->kind == CURVE_CANARY)
        return;
    struct recommendation recommendation = {0};
    recommend(&curve->points, NAN, &recommendation);
    char *label = curve_label(curve);
    char *answer = recommendation.best
                       ? text_format("fastest at batch %" PRId64, recommendation.best->batch)
                       : text_copy(curve->kind == CURVE_LEFT_OUT ? "left out" : "failed");
    log_info("[%zu/%zu] %s: %s (%s)", ++sweep->curves_done, sweep->curves_total, label, answer,
             curve->stop_reason);
    free(answer);
    free(label);
    recommendation_free(&recommendation);
}

static void draw_bar(const struct sweep *sweep, const struct schedule_outlook *outlook) {
    size_t total = sweep->points_done + outlook->points_left;
    size_t filled = total ? BAR_WIDTH * sweep->points_done / total : 0;
    char bar[BAR_WIDTH + 1] = "";
    memset(bar, '.', BAR_WIDTH);
    memset(bar, '#', filled);
    char *left = text_duration(outlook->seconds_left);
    bool known = !isnan(outlook->seconds_left);
    fprintf(stderr, "\r\033[K[%s] %zu/%zu curves, %zu points%s%s%s", bar, sweep->curves_done,
            sweep->curves_total, sweep->points_done, known ? ", about " : "", known ? left : "",
            known ? " left" : "");
    free(left);
}

static void note_estimate(struct sweep *sweep, const struct schedule_outlook *outlook) {
    struct progress *progress = record_new(&progress_type);
    record_set_text(&progress->id, sweep->run->id);
    progress->updated = clock_wall();
    progress->points_left = (int64_t)outlook->points_left;
    progress->seconds_left = outlook->seconds_left;
    sweep_note(sweep, &progress_type, results_put(sweep->results, &progress_type, progress));
    sweep->estimate_is_current = true;
}

void progress_update(struct sweep *sweep) {
    double now = clock_now();
    if (now < sweep->next_drawing || !sweep->curves_total)
        return;
    sweep->next_drawing = now + DRAWING_PERIOD_S;
    struct schedule_outlook outlook = schedule_outlook(sweep->schedule);
    if (sweep->on_terminal)
        draw_bar(sweep, &outlook);
    if (now >= sweep->next_estimate && !sweep->estimate_is_current) {
        sweep->next_estimate = now + ESTIMATE_PERIOD_S;
        note_estimate(sweep, &outlook);
    }
}

void progress_summary(const struct sweep *sweep) {
    const struct run *run = sweep->run;
    char *took = text_duration(clock_now() - sweep->started);
    if (sweep->spec->models.count)
        log_info("Measured %" PRId64 " point%s and reused %" PRId64 ", in %s", run->points_measured,
                 plural(run->points_measured), run->points_reused, took);
    free(took);
}
