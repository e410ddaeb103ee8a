#include <math.h>
#include <signal.h>

#include "common/util/clock.h"
#include "common/util/file.h"
#include "common/util/log.h"
#include "coordinator/analysis/finalize.h"
#include "coordinator/health/health.h"
#include "coordinator/sweep/deadline.h"
#include "coordinator/sweep/state.h"

/* A rank may be silent for as long as a point may take, within these. */
static const double MIN_RANK_TIMEOUT_S = 10, MAX_RANK_TIMEOUT_S = 60;

static double rank_timeout(const struct spec *spec) {
    double seconds = spec->models.count ? MIN_RANK_TIMEOUT_S : MAX_RANK_TIMEOUT_S;
    for (size_t i = 0; i < spec->models.count; i++)
        seconds = fmax(seconds, spec->models.at[i].point_timeout_s);
    return fmin(seconds, MAX_RANK_TIMEOUT_S);
}

static struct run *new_run(const struct sweep *sweep) {
    struct run *run = record_new(&run_type);
    struct strings words = {0};
    for (char *const *word = sweep->options->argv; *word; word++)
        strings_add(&words, *word);
    char *mpi = comm_library(), *spec = json_print(sweep->spec->json);
    record_set_text(&run->id, hash_unique().hex);
    record_set_text(&run->version, BATCHSWEEP_VERSION);
    record_set_text(&run->mpi, mpi);
    record_set_json(&run->command, json_from_strings(&words));
    record_set_text(&run->folder, sweep->spec->folder);
    record_set_text(&run->spec, spec);
    record_set_text(&run->slurm_job, getenv("SLURM_JOB_ID"));
    run->started = clock_wall();
    run->ranks = sweep->heartbeat->size;
    free(spec);
    free(mpi);
    strings_free(&words);
    return run;
}

/* All that can refuse the run, before anything is measured or overwritten. */
static bool get_ready(struct sweep *sweep) {
    const struct sweep_options *options = sweep->options;
    if (options->output && !store_check_output(options->output, sweep->error))
        return false;
    if (!handshake_run(sweep))
        return false;
    heartbeat_excuse(sweep->heartbeat);
    if (!plan_models(sweep, &sweep->plan))
        return false;
    if (options->output &&
        !(sweep->store = store_open(options->output, sweep->results, sweep->error)))
        return false;
    struct error error = {0};
    if (file_make_folders(options->cache_dir, &error))
        return true;
    if (sweep->store)
        store_close(sweep->store, NULL, &error);
    return error_set(sweep->error, "%s; name another folder with --cache-dir", error.message);
}

static void begin(struct sweep *sweep) {
    record_set_text(&sweep->run->host, sweep_device(sweep, 0)->host);
    results_put(sweep->results, &run_type, sweep->run);
    sweep_note(sweep, &run_type, sweep->run);
    for (int rank = 0; rank < sweep->heartbeat->size; rank++)
        sweep_note(sweep, &device_type,
                   results_put(sweep->results, &device_type, sweep_device(sweep, rank)));
    task_log_count_deaths(sweep);
    sweep_commit(sweep);
    progress_roster(sweep);
    resume_plan(sweep);
}

/* Curves that the pass left open lacked workers. Another run may well have the lost ones, but would
 * keep a slow device out again. */
static void explain_unfinished(struct sweep *sweep) {
    bool lost = false;
    for (int rank = 0; rank < sweep->heartbeat->size; rank++)
        lost = lost || sweep_device(sweep, rank)->state >= DEVICE_RETIRED;
    for (size_t i = 0; i < sweep->plan.count; i++) {
        if (sweep->plan.at[i]->need != NEED_MEASURING)
            continue;
        char *label = curve_label(sweep->plan.at[i]->curve);
        log_warning("%s is unfinished: too few workers are left for it", label);
        free(label);
        if (lost)
            error_record(sweep->error, STATUS_STOPPED, "stopped for want of workers");
    }
}

static void measure(struct sweep *sweep) {
    const struct plan *plan = &sweep->plan;
    event_loop_run(sweep, plan, NEED_VERIFYING);
    size_t open = 0;
    for (size_t i = 0; i < plan->count; i++) {
        struct curve_plan *planned = plan->at[i];
        if (planned->need == NEED_VERIFYING)
            planned->need = planned->curve->status == CURVE_PARTIAL ? NEED_MEASURING : NEED_NOTHING;
        open += planned->need == NEED_MEASURING;
    }
    canary_test_devices(sweep);
    sweep->curves_total = open;
    if (open)
        log_info("Sweeping %zu curve%s", open, open == 1 ? "" : "s");
    event_loop_run(sweep, plan, NEED_MEASURING);
    if (!sweep->error->status)
        explain_unfinished(sweep);
}

/* A model that every backend left out is a failure after all. */
static void restore_unfit(struct sweep *sweep) {
    const struct plan *plan = &sweep->plan;
    for (size_t first = 0, end; first < plan->count; first = end) {
        bool any_fits = false;
        for (end = first; end < plan->count && plan->at[end]->rivals == plan->at[first]->rivals;
             end++)
            any_fits = any_fits || plan->at[end]->curve->kind != CURVE_LEFT_OUT;
        for (size_t i = first; !any_fits && i < end; i++) {
            plan->at[i]->curve->kind = CURVE_SWEEP;
            sweep_note(sweep, &curve_type, plan->at[i]->curve);
        }
    }
}

static bool has_sick_device(const struct sweep *sweep) {
    struct health health = {0};
    health_assess(sweep->results, sweep->run->id, &health);
    bool sick = false;
    for (size_t i = 0; i < health.devices.count; i++)
        sick = sick || health.devices.at[i].verdict != HEALTH_OK;
    health_free(&health);
    return sick;
}

/* Lists this sweep's curves, counts their points, and returns whether there is a finding. */
static bool take_stock(const struct sweep *sweep, struct curves *curves) {
    bool finding = !sweep->spec->models.count && has_sick_device(sweep);
    for (int rank = 0; rank < sweep->heartbeat->size; rank++)
        finding = finding || sweep_device(sweep, rank)->state == DEVICE_SLOW;
    for (size_t i = 0; i < sweep->plan.count; i++) {
        struct curve *curve = sweep->plan.at[i]->curve;
        if (curve->kind != CURVE_SWEEP)
            continue;
        vec_push(curves, curve);
        finding = finding || curve->status != CURVE_COMPLETE;
        for (size_t j = 0; j < curve->points.count; j++) {
            const struct point *point = curve->points.at[j];
            if (text_equal(point->run, sweep->run->id))
                sweep->run->points_measured++;
            else if (!(point->flags & FLAG_SUPERSEDED))
                sweep->run->points_reused++;
        }
    }
    return finding;
}

static enum status finish(struct sweep *sweep, struct sweep_outcome *outcome) {
    struct run *run = sweep->run;
    struct error *error = sweep->error;
    heartbeat_release(sweep->heartbeat);
    heartbeat_excuse(sweep->heartbeat);
    /* A launcher sends SIGTERM when a rank has died, and what is in flight may be the cause. */
    if (sweep->heartbeat->signal != SIGTERM || sweep->heartbeat->size == 1)
        task_log_end_all(sweep);
    restore_unfit(sweep);
    finalize_results(sweep->results);
    bool finding = take_stock(sweep, &outcome->curves);
    run->ended = clock_wall();
    run->outcome = error->status == STATUS_STOPPED ? RUN_STOPPED
                   : error->status                 ? RUN_FAILED
                   : finding                       ? RUN_FINDING
                                                   : RUN_DONE;
    record_set_text(&run->message, error->message);
    sweep_note(sweep, &run_type, run);
    progress_summary(sweep);

    struct error closing = {0};
    if (sweep->store && !store_close(sweep->store, sweep->results, &closing) &&
        error->status != STATUS_CANNOT_WRITE)
        *error = closing;
    outcome->run = run;
    return error->status ? error->status : finding ? STATUS_FINDING : STATUS_DONE;
}

static const char *cause_of_stop(const struct sweep *sweep) {
    if (sweep->out_of_time)
        return sweep->deadline < sweep->options->deadline ? "job_end" : "time_limit";
    return sweep->heartbeat->signal == SIGUSR1 ? "warned" : "lost";
}

enum status sweep_run(struct heartbeat *heartbeat, const struct spec *spec,
                      const struct sweep_options *options, struct sweep_outcome *outcome,
                      struct error *error) {
    struct sweep sweep = {.spec = spec,
                          .options = options,
                          .heartbeat = heartbeat,
                          .results = &outcome->results,
                          .error = error,
                          .started = clock_now(),
                          .on_terminal = log_is_terminal()};
    sweep.deadline = fmin(options->deadline, sweep.started + deadline_slurm_seconds());
    sweep.run = new_run(&sweep);
    heartbeat->timeout_s =
        isnan(options->rank_timeout_s) ? rank_timeout(spec) : options->rank_timeout_s;
    enum status status;
    if (get_ready(&sweep)) {
        begin(&sweep);
        measure(&sweep);
        status = finish(&sweep, outcome);
    } else {
        status = error->status;
        record_free(&run_type, sweep.run);
        for (size_t i = 0; i < sweep.assignment.ranks.count; i++)
            record_free(&device_type, sweep.assignment.ranks.at[i].device);
    }
    if (status == STATUS_STOPPED)
        outcome->cause = cause_of_stop(&sweep);
    for (size_t i = 0; i < sweep.unsent.count; i++)
        cJSON_Delete(sweep.unsent.at[i].body);
    free(sweep.unsent.at);
    free(sweep.unstored.at);
    map_free(&sweep.warned);
    strings_free(&sweep.not_installed);
    plan_free(&sweep.plan);
    assignment_free(&sweep.assignment);
    return status;
}

void sweep_outcome_free(struct sweep_outcome *outcome) {
    free(outcome->curves.at);
    results_free(&outcome->results);
}
