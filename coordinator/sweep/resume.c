#include "coordinator/sweep/resume.h"

#include <math.h>

#include "common/util/clock.h"
#include "common/util/log.h"

struct resume {
    struct resume_options options;
    struct recorder *recorder;
    const struct assignment *assignment;
    struct progress_meter *meter;
};

void resume_start_curve(struct curve_plan *planned, struct recorder *recorder) {
    planned->curve = recorder_add(recorder, &curve_type, planned->curve);
    planned->in_results = true;
}

/* The latest curve for each setup hash. The hash covers the curve's identity too. */
static struct map index_earlier(const struct results *results) {
    struct map by_setup = {0};
    for (size_t i = 0; i < results->curves.count; i++) {
        struct curve *curve = results->curves.at[i];
        const struct curve *other = map_get(&by_setup, curve->setup);
        if (!other || curve->planned >= other->planned)
            map_put(&by_setup, curve->setup, curve);
    }
    return by_setup;
}

/* Whether the run was an earlier start of this Slurm job. */
static bool is_from_this_job(const struct resume *resume, const char *run_id) {
    const struct run *run = results_find(resume->recorder->results, &run_type, run_id);
    return resume->options.restarted && run && *run->slurm_job &&
           text_equal(run->slurm_job, resume->recorder->run->slurm_job);
}

static void reopen(struct curve *curve) {
    curve->status = CURVE_PARTIAL;
    curve->kind = CURVE_SWEEP;
    record_set_text(&curve->stop_reason, "");
    record_set_text(&curve->message, "");
}

static void forget_failures(struct resume *resume, struct curve *curve) {
    for (size_t i = 0; i < curve->points.count; i++) {
        struct point *point = curve->points.at[i];
        if (point_ran(point) || point->status == POINT_OOM || point->flags & FLAG_SUPERSEDED ||
            is_from_this_job(resume, point->run))
            continue;
        if (point->role != ROLE_SURPLUS)
            reopen(curve);
        point->flags |= FLAG_SUPERSEDED;
        point->role = ROLE_SURPLUS;
        recorder_update(resume->recorder, &point_type, point);
    }
}

/* Settings that are not in the fingerprint are taken from the current spec. */
static void refresh(struct curve *earlier, const struct curve *asked) {
    record_set_text(&earlier->settings, asked->settings);
    record_set_text(&earlier->baseline, asked->baseline);
    earlier->backend_order = asked->backend_order;
    earlier->latency_budget_ms = asked->latency_budget_ms;
    earlier->check_outputs = asked->check_outputs;
    earlier->atol = asked->atol;
    earlier->rtol = asked->rtol;
    earlier->error_limit = asked->error_limit;
    earlier->planned = asked->planned;
}

bool resume_has_rounds(const struct curve *curve) {
    for (size_t i = 0; i < curve->points.count; i++)
        if (curve->points.at[i]->stage >= STAGE_ROUND)
            return true;
    return false;
}

/* A finished curve may have lost points to a damaged journal, so ask its search again. */
static bool has_all_points(struct curve_plan *planned) {
    struct points counted = {0};
    for (size_t i = 0; i < planned->curve->points.count; i++)
        if (!(planned->curve->points.at[i]->flags & FLAG_SUPERSEDED))
            vec_push(&counted, planned->curve->points.at[i]);
    struct curve_settings settings = curve_plan_settings(planned);
    struct search_plan plan = {0};
    search_plan(&settings.search, &counted, &plan);
    bool whole = plan.stop_reason != NULL;
    search_plan_free(&plan);
    free(counted.at);
    return whole;
}

static void warn_of_other_threads(struct resume *resume, const struct curve_plan *planned) {
    const struct device_class *members = &resume->assignment->classes.at[planned->device_class];
    const struct points *points = &planned->curve->points;
    int64_t now = assignment_device(resume->assignment, members->ranks.at[0])->threads;
    int64_t before = points->count ? points->at[0]->threads : 0;
    if (!planned->on_gpu && before && before != now)
        progress_warn_once(resume->meter,
                           "stored points were measured with %d thread(s) a worker, and this run "
                           "has %d; --fresh measures them again",
                           (int)before, (int)now);
}

static void reuse_curve(struct resume *resume, struct curve_plan *planned, struct curve *earlier) {
    struct curve *asked = planned->curve;
    bool can_run = planned->need == NEED_MEASURING;
    planned->curve = earlier;
    planned->in_results = true;
    /* `auto` asks for more than it did in the first releases, and what they finished stays so. */
    bool same_budget = earlier->latency_budget_ms == asked->latency_budget_ms ||
                       (isnan(earlier->latency_budget_ms) && isnan(asked->latency_budget_ms));
    bool is_final = curve_plan_is_auto(planned) && same_budget && earlier->points.count &&
                    !resume_has_rounds(earlier);
    refresh(earlier, asked);
    warn_of_other_threads(resume, planned);
    if (can_run && resume->options.retry_failed)
        forget_failures(resume, earlier);
    bool named_now = earlier->kind == CURVE_LEFT_OUT && planned->model->backends_named;
    if (named_now)
        earlier->kind = CURVE_SWEEP;
    if (can_run && earlier->status != CURVE_PARTIAL && !is_final && !has_all_points(planned))
        reopen(earlier);

    if (can_run && *earlier->versions && spec_is_opaque(planned->model)) {
        planned->need = NEED_VERIFYING;
    } else if (earlier->status != CURVE_PARTIAL && earlier->points.count) {
        planned->need = NEED_NOTHING;
    } else if (can_run) {
        earlier->status = CURVE_PARTIAL;
    } else {
        earlier->status = earlier->points.count ? CURVE_PARTIAL : asked->status;
        record_set_text(&earlier->stop_reason, asked->stop_reason);
        record_set_text(&earlier->message, asked->message);
    }
    recorder_update(resume->recorder, &curve_type, earlier);
    record_free(&curve_type, asked);
}

void resume_plan(struct plan *plan, struct resume_options options, struct recorder *recorder,
                 struct progress_meter *meter, struct error *error) {
    struct resume resume = {options, recorder, plan->inputs.assignment, meter};
    struct map by_setup = index_earlier(recorder->results);
    for (size_t i = 0; i < plan->count; i++) {
        struct curve_plan *planned = plan->at[i];
        struct curve *earlier = map_get(&by_setup, planned->curve->setup);
        bool discarded = earlier && options.fresh && !is_from_this_job(&resume, earlier->run);
        if (discarded)
            record_set_text(&planned->curve->cache, planned->curve->id);
        if (earlier && !discarded)
            reuse_curve(&resume, planned, earlier);
        else
            resume_start_curve(planned, recorder);
        /* One journal entry for each curve, so that a damaged entry loses only one. */
        recorder_commit(recorder, error);
    }
    map_free(&by_setup);
}

void resume_verify(struct curve_plan *planned, const char *versions, struct recorder *recorder) {
    const struct curve *earlier = planned->curve;
    if (text_equal(earlier->versions, versions))
        return;
    char *label = curve_label(earlier);
    log_info("%s is measured again: its runtime was %s and is now %s", label, earlier->versions,
             *versions ? versions : "not known");
    free(label);
    struct curve *curve = planned->curve = record_copy(&curve_type, earlier);
    reopen(curve);
    curve_set_versions(curve, versions);
    record_set_text(&curve->id, hash_unique().hex);
    record_set_text(&curve->run, recorder->run->id);
    record_set_text(&curve->cache, curve->fingerprint);
    curve->fixed_batch = 0;
    curve->planned = fmax(clock_wall(), earlier->planned + 1e-3);
    resume_start_curve(planned, recorder);
}
