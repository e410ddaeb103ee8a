#include "coordinator/sweep/progress.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "common/records/recommend.h"
#include "common/util/clock.h"
#include "common/util/log.h"
#include "coordinator/analysis/limit.h"
#include "coordinator/analysis/remarks.h"

static const double DRAWING_PERIOD_S = 0.2, ESTIMATE_PERIOD_S = 1;

enum {
    MAX_LISTED_DEVICES = 64,
    BAR_WIDTH = 24
};

void progress_print_devices(const struct plan *plan) {
    const struct assignment *assignment = plan->inputs.assignment;
    log_info("batchsweep %s on %zu rank%s", BATCHSWEEP_VERSION, assignment->ranks.count,
             text_plural(assignment->ranks.count));
    for (size_t each = 0; each < assignment->classes.count; each++) {
        const struct device_class *members = &assignment->classes.at[each];
        log_info("  %zu x %s%s%s", members->ranks.count, members->name,
                 *members->driver ? ", driver " : "", members->driver);
        for (size_t i = 0; i < members->ranks.count && i < MAX_LISTED_DEVICES; i++) {
            const struct device *device = assignment_device(assignment, members->ranks.at[i]);
            log_info("    rank %-3" PRId64 " %s%s%s, %" PRId64 " thread%s on CPU %s", device->rank,
                     device->kind == DEVICE_GPU ? device->host : "",
                     device->kind == DEVICE_GPU ? " " : "", device->device, device->threads,
                     text_plural(device->threads), device->cpus);
        }
        if (members->ranks.count > MAX_LISTED_DEVICES)
            log_info("    and %zu more", members->ranks.count - MAX_LISTED_DEVICES);
    }
    struct shard shard = plan->inputs.shard;
    if (shard.count)
        log_info("This is part %" PRId64 "/%" PRId64 ", with %zu of the spec's %zu models",
                 shard.index, shard.count, plan->sources.count, plan->inputs.spec->models.count);
    struct text missing = {0};
    for (size_t i = 0; i < plan->not_installed.count; i++)
        text_add_item(&missing, ", ", "%s", plan->not_installed.at[i]);
    if (missing.length)
        log_info("Left out, since not installed: %s (see `batchsweep backends`)", missing.data);
    free(missing.data);
    for (size_t i = 0; i < assignment->warnings.count; i++)
        log_warning("%s", assignment->warnings.at[i]);
}

void progress_warn_once(struct progress_meter *meter, const char *format, ...) {
    struct text text = {0};
    TEXT_ADD_ARGUMENTS(&text, format);
    if (!map_get(&meter->warned, text.data))
        log_warning("%s", text.data);
    map_put(&meter->warned, text.data, meter);
    free(text.data);
}

static char *describe(const struct point *point) {
    if (point->status == POINT_OOM)
        return text_copy("out of memory");
    struct text text = {0};
    double rate = point->throughput * fmax((double)point->new_tokens, 1);
    text_addf(&text, "%.*f %s/s", rate < 100 ? 2 : 0, rate, point->new_tokens ? "tokens" : "items");
    if (point->new_tokens)
        text_addf(&text, ", TTFT %.*f ms", point->ttft_ms < 100 ? 2 : 0, point->ttft_ms);
    else
        text_addf(&text, ", %.4g ms", point->mean_ms);
    if (point->new_tokens > 1)
        text_addf(&text, ", TPOT %.4g ms", point->tpot_ms);
    if (point->status != POINT_OK)
        text_addf(&text, ", %s", point_status_names[point->status]);
    return text_take(&text);
}

/* A model that cannot run at all fails alike at each of the sizes that its search tries. */
static bool repeats_first_failure(const struct curve *curve, const struct point *point) {
    const struct point *first = curve->points.at[0];
    if (first->batch >= point->batch || point_ran(first) || first->flags & FLAG_SUPERSEDED)
        return false;
    char *then = remarks_reason(first->message, curve),
         *now = remarks_reason(point->message, curve);
    bool same = text_equal(then, now);
    free(then);
    free(now);
    return same;
}

void progress_point(struct progress_meter *meter, const struct curve_plan *planned,
                    const struct point *point) {
    if (planned->need == NEED_VERIFYING && !point_ran(point) &&
        planned->curve->status != CURVE_FAILED)
        log_warning("%s; its stored points are kept", point->message);
    if (planned->need == NEED_VERIFYING || curve_plan_is_unsupported(planned, point))
        return;
    meter->points_done += planned->curve->kind == CURVE_SWEEP;
    meter->estimate_is_current = false;
    if (!point_ran(point) && point->status != POINT_OOM) {
        if (!repeats_first_failure(planned->curve, point))
            log_warning("%s", point->message);
    } else if (!meter->on_terminal && planned->curve->kind == CURVE_SWEEP &&
               point->stage < STAGE_ROUND /* a noisy host gives hundreds of turns */) {
        char *label = curve_label(planned->curve);
        char *result = describe(point);
        log_info("  %s / batch %" PRId64 "%s: %s (%s)", label, point->batch,
                 point->role == ROLE_CONFIRM ? " again" : "", result, point->device);
        free(result);
        free(label);
    }
}

/* Why the search of a complete curve went no further. */
static const char *explain_end(const struct curve *curve) {
    static const char *const words[][2] = {
        {"plateau", "larger sizes were no faster"},
        {"saturated", "larger sizes were no faster"},
        {"exhausted", "no size is left to try"},
        {"over_budget", "the largest size is far over the budget"},
        {"oom", "a larger size ran out of memory"},
        {"crashed", "a larger size crashed"},
        {"timeout", "a larger size timed out"},
        {"failed", "a larger size failed"},
        {"fixed_batch", "the model takes no other size"}};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (text_equal(words[i][0], curve->stop_reason))
            return words[i][1];
    return curve->stop_reason;
}

static char *answer_of(const struct curve *curve, const struct recommendation *recommendation) {
    const struct point *fault = limit_find(curve, recommendation, budget_of_curve(curve));
    if (fault)
        return text_format("limited to batch %" PRId64 "; larger sizes %s",
                           recommendation->recommended->batch, limit_verb(fault));
    if (recommendation->best)
        return text_format("fastest at batch %" PRId64 "; %s", recommendation->best->batch,
                           explain_end(curve));
    if (recommendation->max_batch)
        return text_copy("failed; every size that ran gave wrong outputs");
    return text_format("%s (%s)", curve->kind == CURVE_LEFT_OUT ? "left out" : "failed",
                       curve->stop_reason);
}

void progress_curve(struct progress_meter *meter, const struct curve *curve) {
    if (curve->kind == CURVE_CANARY)
        return;
    struct recommendation recommendation = {0};
    recommend(&curve->points, budget_of_curve(curve), &recommendation);
    char *label = curve_label(curve), *answer = answer_of(curve, &recommendation);
    log_info("[%zu/%zu] %s: %s", ++meter->curves_done, meter->curves_total, label, answer);
    free(answer);
    free(label);
    recommendation_free(&recommendation);
}

static void draw_bar(const struct progress_meter *meter, const struct schedule_progress *progress) {
    size_t total = meter->points_done + progress->points_left;
    size_t filled = total ? BAR_WIDTH * meter->points_done / total : 0;
    char bar[BAR_WIDTH + 1] = "";
    memset(bar, '.', BAR_WIDTH);
    memset(bar, '#', filled);
    char *left = text_duration(progress->seconds_left);
    bool known = !isnan(progress->seconds_left);
    fprintf(stderr, "\r\033[K[%s] %zu/%zu curves, %zu points%s%s%s", bar, meter->curves_done,
            meter->curves_total, meter->points_done, known ? ", about " : "", known ? left : "",
            known ? " left" : "");
    free(left);
}

void progress_note_estimate(const struct schedule *schedule, struct recorder *recorder) {
    struct schedule_progress progress = schedule_progress(schedule);
    struct progress *estimate = record_new(&progress_type);
    record_set_text(&estimate->id, recorder->run->id);
    estimate->updated = clock_wall();
    estimate->points_left = (int64_t)progress.points_left;
    estimate->seconds_left = progress.seconds_left;
    recorder_add(recorder, &progress_type, estimate);
}

void progress_update(struct progress_meter *meter, const struct schedule *schedule,
                     struct recorder *recorder) {
    double now = clock_now();
    if (now < meter->next_drawing || !meter->curves_total)
        return;
    meter->next_drawing = now + DRAWING_PERIOD_S;
    struct schedule_progress progress = schedule_progress(schedule);
    if (meter->on_terminal)
        draw_bar(meter, &progress);
    if (now >= meter->next_estimate && !meter->estimate_is_current) {
        meter->next_estimate = now + ESTIMATE_PERIOD_S;
        meter->estimate_is_current = true;
        progress_note_estimate(schedule, recorder);
    }
}

void progress_free(struct progress_meter *meter) {
    map_free(&meter->warned);
}
