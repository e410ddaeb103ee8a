#include "coordinator/sweep/resume.h"

#include <inttypes.h>
#include <math.h>

#include "common/util/clock.h"
#include "coordinator/analysis/finalize.h"
#include "coordinator/sweep/changes.h"
#include "coordinator/sweep/revisit.h"
#include "coordinator/sweep/stored_curves.h"

/* One pass over the plan. */
struct matching {
    const struct resume *resume;
    struct recorder *recorder;
    struct stored_curves stored;
    double last_run_end;
    struct notices changes, warnings;
};

void resume_start_curve(struct curve_plan *planned, struct recorder *recorder) {
    planned->curve = recorder_add(recorder, &curve_type, planned->curve);
    planned->in_results = true;
}

/* Whether the run is this one, or an earlier start of this Slurm job. */
static bool is_from_this_job(const struct matching *matching, const char *run_id) {
    const struct run *now = matching->recorder->run,
                     *run = results_find(matching->recorder->results, &run_type, run_id);
    return run == now || (matching->resume->options.restarted && run && *run->slurm_job &&
                          text_equal(run->slurm_job, now->slurm_job));
}

static void reopen(struct curve *curve) {
    if (curve->status == CURVE_FAILED)
        record_set_text(&curve->message, "");
    curve->status = CURVE_PARTIAL;
    curve->kind = CURVE_SWEEP;
    record_set_text(&curve->stop_reason, "");
}

static void supersede(struct matching *matching, struct point *point) {
    point->flags |= FLAG_SUPERSEDED;
    point->role = ROLE_SURPLUS;
    recorder_update(matching->recorder, &point_type, point);
}

static bool is_failure(const struct point *point) {
    return !point_ran(point) && point->status != POINT_OOM && !(point->flags & FLAG_SUPERSEDED);
}

/* Supersedes the points that must be measured again. Returns whether any of them counted. */
static bool revisit_points(struct matching *matching, const struct curve_plan *planned,
                           const struct spec_model *stored) {
    const struct resume *resume = matching->resume;
    struct revisit revisit = {resume->plan,
                              matching->recorder->results,
                              resume->recorder->run,
                              resume->cache_dir,
                              planned,
                              stored};
    bool counted = false, told = false;
    for (size_t i = 0; i < planned->curve->points.count; i++) {
        struct point *point = planned->curve->points.at[i];
        if (point->flags & FLAG_SUPERSEDED || text_equal(point->run, revisit.run->id))
            continue;
        bool on_request = resume->options.retry_failed && is_failure(point) &&
                          !is_from_this_job(matching, point->run);
        char *reason = on_request ? NULL : revisit_reason(&revisit, point);
        if (!on_request && !reason)
            continue;
        counted = counted || point->role != ROLE_SURPLUS;
        if (reason && !told && point->role != ROLE_SURPLUS) {
            notices_add(&matching->changes, planned->curve,
                        point_ran(point)
                            ? text_format("points are measured again: %s", reason)
                            : text_format("batch %" PRId64 " (%s) is tried again: %s", point->batch,
                                          point_status_names[point->status], reason));
            told = true;
        }
        supersede(matching, point);
        free(reason);
    }
    return counted;
}

/* Settings that are not in the setup hash are taken from the current spec. */
static void refresh(struct curve *earlier, const struct curve *asked) {
    /* The first releases' hash can be recomputed only from the settings that it was made with. */
    if (!text_equal(earlier->settings, asked->settings) ||
        !text_equal(earlier->content, asked->content)) {
        record_set_text(&earlier->setup, asked->setup);
        record_set_text(&earlier->content, asked->content);
    }
    record_set_text(&earlier->settings, asked->settings);
    record_set_text(&earlier->baseline, asked->baseline);
    earlier->backend_order = asked->backend_order;
    earlier->source_only = asked->source_only;
    record_set_text(&earlier->group, asked->group);
    record_set_text(&earlier->group_source, asked->group_source);
    earlier->member_order = asked->member_order;
    earlier->options_order = asked->options_order;
    budget_store(budget_of_curve(asked), earlier);
    earlier->check_outputs = asked->check_outputs;
    earlier->atol = asked->atol;
    earlier->rtol = asked->rtol;
    earlier->error_limit = asked->error_limit;
    /* It tells the newer of two copies, so it must rise even if this node's clock is behind. */
    earlier->planned = fmax(asked->planned, earlier->planned + 1e-3);
}

bool resume_is_final(const struct curve *curve) {
    for (size_t i = 0; i < curve->points.count; i++)
        if (curve->points.at[i]->stage >= STAGE_ROUND)
            return false;
    return curve->points.count && isnan(curve->revised);
}

/* Runs the search over the stored points, and reopens the curve if it needs more. Even a finished
 * curve may, after damage to a journal. If `revised`, the points' roles follow the search too. */
static void replay(struct matching *matching, struct curve_plan *planned, bool revised) {
    struct curve *curve = planned->curve;
    struct points points = {0};
    for (size_t i = 0; i < curve->points.count; i++) {
        if (revised)
            curve->revised = fmax(curve->revised, curve->points.at[i]->started + 1e-3);
        if (!(curve->points.at[i]->flags & FLAG_SUPERSEDED))
            vec_push(&points, curve->points.at[i]);
    }
    struct search_settings search = curve_plan_settings(planned).search;
    struct search_plan plan = {0};
    search_plan(&search, &points, &plan);
    for (size_t i = 0; revised && i < points.count; i++) {
        struct point *point = points.at[i];
        bool counts = point->stage < STAGE_PAIR
                          ? plan.counted.at[i]
                          : curve_plan_is_auto(planned) && search_allows(&search, point->batch);
        if (counts == (point->role == ROLE_SURPLUS)) {
            point->role = counts ? search_role_of(point) : ROLE_SURPLUS;
            recorder_update(matching->recorder, &point_type, point);
        }
    }
    if (revised || !plan.stop_reason)
        reopen(curve);
    if (revised && plan.stop_reason)
        curve_plan_end(planned, plan.stop_reason);
    search_plan_free(&plan);
    free(points.at);
}

static void warn_of_other_threads(struct matching *matching, const struct curve_plan *planned) {
    const struct assignment *assignment = matching->resume->plan->inputs.assignment;
    const struct device_class *members = &assignment->classes.at[planned->device_class];
    const struct points *points = &planned->curve->points;
    int64_t now = assignment_device(assignment, members->ranks.at[0])->threads;
    int64_t before = points->count ? points->at[0]->threads : 0;
    if (!planned->on_gpu && before && before != now)
        progress_warn_once(matching->resume->meter,
                           "stored points were measured with %d thread(s) a worker, and this run "
                           "has %d; --fresh measures them again",
                           (int)before, (int)now);
}

/* The curve's first failure in an earlier run that still counts; NULL if there is none. */
static const struct point *old_failure(const struct matching *matching, const struct curve *curve) {
    for (size_t i = 0; curve->kind == CURVE_SWEEP && i < curve->points.count; i++) {
        const struct point *point = curve->points.at[i];
        if (is_failure(point) && point->role != ROLE_SURPLUS &&
            !text_equal(point->run, matching->recorder->run->id))
            return point;
    }
    return NULL;
}

/* Only a load shows whether a missing package or file has been supplied since. */
static bool may_load_now(const struct matching *matching, const struct curve *curve) {
    const struct point *failure = old_failure(matching, curve);
    return failure && failure->flags & FLAG_AT_LOAD && failure->status != POINT_TIMEOUT &&
           !is_from_this_job(matching, failure->run);
}

/* Gives the entry the stored curve in place of its own, which is freed. */
static void continue_curve(struct matching *matching, struct curve_plan *planned,
                           struct curve *earlier) {
    struct curve *asked = planned->curve;
    bool can_run = planned->need == NEED_MEASURING;
    planned->curve = earlier;
    planned->in_results = true;
    struct spec_model stored = model_of_stored_entry(earlier->settings, search_schema_at);
    bool revised = !model_searches_alike(&stored, planned->model);
    if (can_run)
        revised |= revisit_points(matching, planned, &stored);
    refresh(earlier, asked);
    if (!tolerance_equal(&stored.tolerance, &planned->model->tolerance))
        finalize_curve_outputs(earlier); /* the search must see the new verdicts */
    model_free(&stored);
    if (earlier->kind == CURVE_LEFT_OUT && !spec_may_leave_out(planned->model))
        earlier->kind = CURVE_SWEEP;
    bool is_final = curve_plan_is_auto(planned) && resume_is_final(earlier);
    if (revised || (can_run && earlier->status != CURVE_PARTIAL && !is_final))
        replay(matching, planned, revised);

    if (earlier->status != CURVE_PARTIAL && earlier->points.count) {
        planned->need = NEED_NOTHING;
    } else if (can_run) {
        planned->need = NEED_MEASURING;
        earlier->status = CURVE_PARTIAL;
        record_set_text(&earlier->stop_reason, ""); /* see curve_is_stranded */
    } else {
        earlier->status = earlier->points.count ? CURVE_PARTIAL : asked->status;
        record_set_text(&earlier->stop_reason, asked->stop_reason);
        record_set_text(&earlier->message, asked->message);
    }
    recorder_update(matching->recorder, &curve_type, earlier);
    record_free(&curve_type, asked);
}

static void reuse(struct matching *matching, struct curve_plan *planned, struct curve *earlier) {
    const struct plan *plan = matching->resume->plan;
    const struct spec_model *model = planned->model;
    bool can_run = planned->need == NEED_MEASURING;
    changes_warn_of_arguments(plan, &model->doubtful_files, matching->last_run_end, earlier,
                              &matching->warnings);
    if (!text_equal(earlier->content, planned->curve->content))
        changes_warn_of_arguments(plan, &model->named_inputs, matching->last_run_end, earlier,
                                  &matching->warnings);
    continue_curve(matching, planned, earlier);
    warn_of_other_threads(matching, planned);
    bool is_opaque = spec_is_opaque(model) || *earlier->converted_file;
    if (can_run && ((*earlier->versions && is_opaque) || may_load_now(matching, earlier)))
        planned->need = NEED_VERIFYING;
}

static void announce(struct matching *matching, const struct curve *curve, char *reason) {
    notices_add(&matching->changes, curve, text_format("measured again: %s", reason));
    free(reason);
}

/* The runs of one --fresh-since know each other by it, so their clocks need not agree. */
static bool is_too_old(const struct matching *matching, const struct curve *curve) {
    const struct resume_options *options = &matching->resume->options;
    const struct run *run = results_find(matching->recorder->results, &run_type, curve->run);
    if (run && run->fresh_since == options->fresh_since)
        return false;
    return options->fresh ? !is_from_this_job(matching, curve->run)
                          : run && run->started < options->fresh_since;
}

static void match(struct matching *matching, struct curve_plan *planned) {
    const struct plan *plan = matching->resume->plan;
    struct curve *earlier = stored_curves_match(&matching->stored, plan, planned, NULL);
    if (earlier && is_too_old(matching, earlier)) {
        if (!matching->resume->options.fresh)
            announce(matching, planned->curve, text_copy("it predates the last --fresh"));
        record_set_text(&planned->curve->cache, planned->curve->id);
    } else if (earlier) {
        reuse(matching, planned, earlier);
        return;
    } else if (planned->need == NEED_MEASURING) {
        const struct curve *nearest =
            stored_curves_nearest(&matching->stored, plan, planned->curve);
        const char *name =
            nearest ? NULL : stored_curves_other_name(&matching->stored, planned->curve);
        if (nearest)
            announce(matching, planned->curve,
                     changes_explain(plan, planned, nearest, matching->recorder->results));
        else if (name)
            announce(matching, planned->curve,
                     text_format("its stored points are under another name, %s", name));
    }
    resume_start_curve(planned, matching->recorder);
}

/* A killed run has no end, and its last point stands in for that. */
static double last_run_end(const struct results *results) {
    double end = NAN;
    for (size_t i = 0; i < results->runs.count; i++)
        end = fmax(end, results->runs.at[i]->ended);
    for (size_t i = 0; i < results->points.count; i++)
        end = fmax(end, results->points.at[i]->started + results->points.at[i]->elapsed_s);
    return end;
}

static struct matching matching_begin(const struct resume *resume) {
    const struct results *results = resume->recorder->results;
    return (struct matching){resume, resume->recorder, stored_curves_index(results),
                             .last_run_end = last_run_end(results)};
}

static void matching_end(struct matching *matching) {
    struct recorder *recorder = matching->recorder;
    notices_print(&matching->changes, false);
    notices_print(&matching->warnings, true);
    stored_curves_free(&matching->stored);
    if (changes_note_files(matching->resume->plan, recorder->run))
        recorder_update(recorder, &run_type, recorder->run);
}

void resume_plan(const struct resume *resume, struct error *error) {
    struct matching matching = matching_begin(resume);
    for (size_t i = 0; i < resume->plan->count; i++) {
        if (!resume->plan->at[i]->in_results)
            match(&matching, resume->plan->at[i]);
        /* One journal entry for each curve, so that a damaged entry loses only one. */
        recorder_commit(resume->recorder, error);
    }
    matching_end(&matching);
}

/* Leaves the stored curve for one with the versions that the probe has just reported. */
static void change_runtime(struct matching *matching, struct curve_plan *planned) {
    const struct curve *earlier = planned->curve;
    struct curve *curve = planned->curve = record_copy(&curve_type, earlier);
    planned->need = NEED_MEASURING;
    curve->planned = fmax(clock_wall(), earlier->planned + 1e-3);
    struct curve *older = stored_curves_match(&matching->stored, matching->resume->plan, planned,
                                              planned->loaded_versions);
    if (older) {
        continue_curve(matching, planned, older);
        return;
    }
    struct text change = {0};
    changes_compare(&change, earlier->versions, planned->loaded_versions);
    announce(matching, curve, text_take(&change));
    reopen(curve);
    curve_set_versions(curve, planned->loaded_versions);
    record_set_text(&curve->id, hash_unique().hex);
    record_set_text(&curve->run, matching->recorder->run->id);
    record_set_text(&curve->cache, curve->fingerprint);
    record_set_text(&curve->message, "");
    curve->fixed_batch = 0;
    curve->revised = NAN;
    resume_start_curve(planned, matching->recorder);
}

static void retry_loading(struct matching *matching, struct curve_plan *planned) {
    struct curve *curve = planned->curve;
    for (size_t i = 0; i < curve->points.count; i++)
        if (is_failure(curve->points.at[i]) && curve->points.at[i]->flags & FLAG_AT_LOAD)
            supersede(matching, curve->points.at[i]);
    replay(matching, planned, true);
    recorder_update(matching->recorder, &curve_type, curve);
    notices_add(&matching->changes, curve,
                text_copy("tried again: it did not load in an earlier run, and does now"));
}

static void warn_of_old_failure(struct matching *matching, const struct curve *curve) {
    const struct point *failure = old_failure(matching, curve);
    if (failure)
        notices_add(&matching->warnings, curve,
                    text_format("the failure at batch %" PRId64 " (%s) is old, from an earlier "
                                "run; --retry-failed tries it again",
                                failure->batch, point_status_names[failure->status]));
}

void resume_after_loading(const struct resume *resume) {
    struct matching matching = matching_begin(resume);
    for (size_t i = 0; i < resume->plan->count; i++) {
        struct curve_plan *planned = resume->plan->at[i];
        const char *stored = planned->curve->versions, *loaded = planned->loaded_versions;
        if (planned->need == NEED_VERIFYING) {
            if (loaded && *stored && !text_equal(stored, loaded))
                change_runtime(&matching, planned);
            else if (loaded && may_load_now(&matching, planned->curve))
                retry_loading(&matching, planned);
            planned->need = planned->curve->status == CURVE_PARTIAL ? NEED_MEASURING : NEED_NOTHING;
        }
        if (!planned->resumed)
            warn_of_old_failure(&matching, planned->curve);
        planned->resumed = true;
    }
    matching_end(&matching);
}
