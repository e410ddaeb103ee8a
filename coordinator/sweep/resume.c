#include <math.h>

#include "common/util/clock.h"
#include "common/util/log.h"
#include "coordinator/sweep/state.h"

void resume_begin_curve(struct sweep *sweep, struct curve_plan *planned) {
    planned->curve = results_put(sweep->results, &curve_type, planned->curve);
    planned->stored = true;
    sweep_note(sweep, &curve_type, planned->curve);
}

/* The latest curve of each setup, which takes in the identity. */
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

/* Whether an earlier start of this very job made the record. */
static bool is_this_jobs(const struct sweep *sweep, const char *run_id) {
    const struct run *run = results_find(sweep->results, &run_type, run_id);
    return sweep->options->restarted && run && *run->slurm_job &&
           text_equal(run->slurm_job, sweep->run->slurm_job);
}

static void reopen(struct curve *curve) {
    curve->status = CURVE_PARTIAL;
    curve->kind = CURVE_SWEEP;
    record_set_text(&curve->stop_reason, "");
    record_set_text(&curve->message, "");
}

static void forget_failures(struct sweep *sweep, struct curve *curve) {
    for (size_t i = 0; i < curve->points.count; i++) {
        struct point *point = curve->points.at[i];
        if (point_ran(point) || point->status == POINT_OOM || point->flags & FLAG_SUPERSEDED ||
            is_this_jobs(sweep, point->run))
            continue;
        if (point->role != ROLE_SURPLUS)
            reopen(curve);
        point->flags |= FLAG_SUPERSEDED;
        point->role = ROLE_SURPLUS;
        sweep_note(sweep, &point_type, point);
    }
}

/* What the fingerprint leaves out follows the present spec. */
static void refresh(struct curve *earlier, const struct curve *asked) {
    record_set_text(&earlier->settings, asked->settings);
    record_set_text(&earlier->baseline, asked->baseline);
    earlier->backend_order = asked->backend_order;
    earlier->latency_budget_ms = asked->latency_budget_ms;
    earlier->check_outputs = asked->check_outputs;
    earlier->atol = asked->atol;
    earlier->rtol = asked->rtol;
    earlier->planned = asked->planned;
}

/* Whether the search is content with the points that are there: a damaged journal may have cost a
 * finished curve some. */
static bool is_whole(const struct sweep *sweep, struct curve_plan *planned) {
    struct points counted = {0};
    for (size_t i = 0; i < planned->curve->points.count; i++)
        if (!(planned->curve->points.at[i]->flags & FLAG_SUPERSEDED))
            vec_push(&counted, planned->curve->points.at[i]);
    struct curve_settings settings = task_builder_settings(sweep, planned);
    struct search_plan plan = {0};
    search_plan(&settings.search, &counted, &plan);
    bool whole = plan.stop_reason != NULL;
    search_plan_free(&plan);
    free(counted.at);
    return whole;
}

static void warn_of_other_threads(struct sweep *sweep, const struct curve_plan *planned) {
    const struct device_class *members = &sweep->assignment.classes.at[planned->device_class];
    const struct points *points = &planned->curve->points;
    int64_t now = sweep_device(sweep, members->ranks.at[0])->threads;
    int64_t before = points->count ? points->at[0]->threads : 0;
    if (members->kind == DEVICE_CPU && before && before != now)
        progress_warn_once(sweep,
                           "stored points were measured with %d thread(s) a worker, and this run "
                           "has %d; --fresh measures them again",
                           (int)before, (int)now);
}

static void take_over(struct sweep *sweep, struct curve_plan *planned, struct curve *earlier) {
    struct curve *asked = planned->curve;
    bool can_run = planned->need == NEED_MEASURING;
    planned->curve = earlier;
    planned->stored = true;
    refresh(earlier, asked);
    warn_of_other_threads(sweep, planned);
    if (can_run && sweep->options->retry_failed)
        forget_failures(sweep, earlier);
    bool named_now = earlier->kind == CURVE_LEFT_OUT && planned->model->backends_named;
    if (named_now)
        earlier->kind = CURVE_SWEEP;
    if (can_run && earlier->status != CURVE_PARTIAL && !is_whole(sweep, planned))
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
    sweep_note(sweep, &curve_type, earlier);
    record_free(&curve_type, asked);
}

void resume_plan(struct sweep *sweep) {
    struct map by_setup = index_earlier(sweep->results);
    for (size_t i = 0; i < sweep->plan.count; i++) {
        struct curve_plan *planned = sweep->plan.at[i];
        struct curve *earlier = map_get(&by_setup, planned->curve->setup);
        bool discarded = earlier && sweep->options->fresh && !is_this_jobs(sweep, earlier->run);
        if (discarded)
            record_set_text(&planned->curve->cache, planned->curve->id);
        if (earlier && !discarded)
            take_over(sweep, planned, earlier);
        else
            resume_begin_curve(sweep, planned);
        /* An entry for each, so that damage to one costs no other. */
        sweep_commit(sweep);
    }
    map_free(&by_setup);
}

void resume_verify(struct sweep *sweep, struct curve_plan *planned, const char *versions) {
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
    record_set_text(&curve->run, sweep->run->id);
    record_set_text(&curve->cache, curve->fingerprint);
    curve->fixed_batch = 0;
    curve->planned = fmax(clock_wall(), earlier->planned + 1e-3);
    resume_begin_curve(sweep, planned);
}
