#include "coordinator/sweep/sweep.h"

#include <math.h>
#include <signal.h>

#include "common/util/child.h"
#include "common/util/clock.h"
#include "common/util/file.h"
#include "common/util/log.h"
#include "coordinator/analysis/finalize.h"
#include "coordinator/health/health.h"
#include "coordinator/sweep/canary.h"
#include "coordinator/sweep/conversions.h"
#include "coordinator/sweep/forecast.h"
#include "coordinator/sweep/handshake.h"
#include "coordinator/sweep/part.h"
#include "coordinator/sweep/replaced.h"
#include "coordinator/sweep/revisit.h"
#include "coordinator/sweep/task_log.h"
#include "coordinator/sweep/turns.h"
#include "coordinator/sweep/unfinished.h"

/* By default a rank may be silent for as long as a point may take, within these limits. */
static const double MIN_RANK_TIMEOUT_S = 10, MAX_RANK_TIMEOUT_S = 60;

/* The parts of a run, each of which belongs to its own module. The phases connect them. */
struct sweep {
    const struct spec *spec;
    const struct sweep_options *options;
    struct heartbeat *heartbeat;
    struct sweep_outcome *outcome;
    struct error *error;
    double started;
    struct assignment assignment;
    struct plan plan;
    struct recorder recorder;
    struct progress_meter meter;
    struct event_loop loop;
    struct resume resume;
    struct curves stranded; /* unfinished, on devices that this job does not have */
};

static void check_output(struct sweep *sweep) {
    if (sweep->options->output)
        store_check_output(sweep->options->output, sweep->error);
}

static void assign_devices(struct sweep *sweep) {
    handshake_run(sweep->heartbeat, sweep->spec, sweep->recorder.run->id, &sweep->assignment,
                  sweep->error);
}

static void plan_curves(struct sweep *sweep) {
    heartbeat_pause(sweep->heartbeat); /* hashing large models takes a while */
    plan_models(&sweep->plan, sweep->error);
}

static void open_results(struct sweep *sweep) {
    struct recorder *recorder = &sweep->recorder;
    const char *output = sweep->options->output;
    if (output &&
        !(sweep->options->shard.count ? part_open(output, &sweep->plan, recorder, sweep->error)
                                      : recorder_open(recorder, output, true, sweep->error)))
        return;
    struct error error = {0};
    if (file_make_folders(sweep->options->tasks.cache_dir, &error))
        return;
    if (recorder->store)
        store_close(recorder->store, NULL, &error);
    error_record(sweep->error, STATUS_BAD_INPUT, "%s; name another folder with --cache-dir",
                 error.message);
}

static void record_start(struct sweep *sweep) {
    struct recorder *recorder = &sweep->recorder;
    record_set_text(&recorder->run->host, assignment_device(&sweep->assignment, 0)->host);
    sweep->outcome->run = recorder_add(recorder, &run_type, recorder->run);
    for (int rank = 0; rank < sweep->heartbeat->size; rank++)
        recorder_add(recorder, &device_type, assignment_device(&sweep->assignment, rank));
    task_log_count_deaths(recorder, sweep->options->output, sweep->options->resume.restarted,
                          sweep->error);
    progress_print_devices(&sweep->plan);
    if (sweep->options->resume.restarted)
        deadline_count_earlier_runs(&sweep->loop.deadline, recorder->results, recorder->run);
}

static void match_stored_curves(struct sweep *sweep) {
    resume_plan(&sweep->resume, sweep->error);
}

static void verify_runtimes(struct sweep *sweep) {
    event_loop_run(&sweep->loop, &sweep->plan, NEED_VERIFYING, sweep->error);
    resume_after_loading(&sweep->resume);
}

static void test_devices(struct sweep *sweep) {
    canary_test_devices(&sweep->loop, &sweep->plan, sweep->error);
}

static void measure(struct sweep *sweep) {
    size_t open = 0;
    for (size_t i = 0; i < sweep->plan.count; i++)
        open += sweep->plan.at[i]->need == NEED_MEASURING;
    sweep->meter.curves_total = sweep->meter.curves_done + open;
    if (open)
        log_info("Sweeping %zu curve%s", open, text_plural(open));
    event_loop_run(&sweep->loop, &sweep->plan, NEED_MEASURING, sweep->error);
}

static void measure_replaced_models(struct sweep *sweep) {
    while (!sweep->error->status) {
        heartbeat_pause(sweep->heartbeat);
        if (!replaced_plan_again(&sweep->plan))
            return;
        match_stored_curves(sweep);
        verify_runtimes(sweep);
        measure(sweep);
    }
}

static void explain_unfinished(struct sweep *sweep) {
    unfinished_explain(&sweep->plan, sweep->error);
    unfinished_find_stranded(&sweep->plan, &sweep->recorder, &sweep->stranded);
}

static void rank_close_curves(struct sweep *sweep) {
    turns_take(&sweep->loop, &sweep->plan, sweep->error);
}

static void stop_workers(struct sweep *sweep) {
    heartbeat_stop_workers(sweep->heartbeat);
    heartbeat_pause(sweep->heartbeat);
    /* A launcher sends SIGTERM when a rank has died, and a running point may be the cause. */
    if (sweep->heartbeat->signal != SIGTERM || sweep->heartbeat->size == 1)
        task_log_end_all(&sweep->recorder);
    else
        transport_make_mark(); /* this rank lives, though the signal may have gone to another */
}

static void hash_conversions(struct sweep *sweep) {
    if (sweep->options->output)
        conversions_hash(&sweep->plan, &sweep->recorder, sweep->heartbeat);
}

static bool is_supported_in_group(const struct plan *plan, const struct curve *curve) {
    for (size_t i = 0; *curve->group && i < plan->count; i++) {
        const struct curve *other = plan->at[i]->curve;
        if (other->kind == CURVE_SWEEP && text_equal(other->group, curve->group) &&
            text_equal(other->variant, curve->variant) &&
            text_equal(other->device_class, curve->device_class) &&
            !text_equal(other->stop_reason, "unsupported"))
            return true;
    }
    return false;
}

/* If no default backend supports a variant, nor another model of its group, its curves count as
 * failed instead of left out. */
static void finalize(struct sweep *sweep) {
    const struct plan *plan = &sweep->plan;
    for (size_t first = 0, end; first < plan->count; first = end) {
        bool supported = false;
        for (end = first; end < plan->count && plan->at[end]->group == plan->at[first]->group;
             end++)
            supported = supported || plan->at[end]->curve->kind != CURVE_LEFT_OUT;
        supported = supported || is_supported_in_group(plan, plan->at[first]->curve);
        for (size_t i = first; !supported && i < end; i++) {
            plan->at[i]->curve->kind = CURVE_SWEEP;
            recorder_update(&sweep->recorder, &curve_type, plan->at[i]->curve);
        }
    }
    recorder_summarize(&sweep->recorder, &(struct error){0}); /* the last commit fails again */
    finalize_results(sweep->recorder.results);
}

static void estimate(struct sweep *sweep) {
    if (sweep->options->estimate)
        forecast_plan(&sweep->plan, &sweep->outcome->estimates);
}

/* Without a model, the run is a health check, in which any fault of a device is a finding. */
static bool has_bad_device(const struct sweep *sweep) {
    struct health health = {0};
    if (!sweep->spec->models.count)
        health_assess(sweep->recorder.results, sweep->recorder.run->id, &health);
    bool bad = false;
    for (size_t i = 0; i < health.devices.count; i++)
        bad = bad || health.devices.at[i].verdict != HEALTH_OK;
    for (int rank = 0; rank < sweep->heartbeat->size; rank++) {
        int64_t state = assignment_device(&sweep->assignment, rank)->state;
        bad = bad || state == DEVICE_SLOW || state == DEVICE_FAILED;
    }
    health_free(&health);
    return bad;
}

static void record_end(struct sweep *sweep) {
    struct run *run = sweep->recorder.run;
    bool finding = has_bad_device(sweep) || sweep->stranded.count;
    for (size_t i = 0; i < sweep->plan.count; i++) {
        struct curve *curve = sweep->plan.at[i]->curve;
        if (curve->kind != CURVE_SWEEP)
            continue;
        vec_push(&sweep->outcome->curves, curve);
        finding = finding || curve->status != CURVE_COMPLETE;
        for (size_t j = 0; j < curve->points.count; j++) {
            if (text_equal(curve->points.at[j]->run, run->id))
                run->points_measured++;
            else if (!(curve->points.at[j]->flags & FLAG_SUPERSEDED))
                run->points_reused++;
        }
    }
    for (size_t i = 0; i < sweep->stranded.count; i++)
        vec_push(&sweep->outcome->curves, sweep->stranded.at[i]);
    run->ended = clock_wall();
    run->outcome = sweep->error->status == STATUS_STOPPED ? RUN_STOPPED
                   : sweep->error->status                 ? RUN_FAILED
                   : finding                              ? RUN_FINDING
                                                          : RUN_DONE;
    if (sweep->error->status)
        record_set_text(&run->message, sweep->error->message);
    recorder_update(&sweep->recorder, &run_type, run);
    char *took = text_duration(clock_now() - sweep->started);
    if (sweep->spec->models.count)
        log_info("Measured %" PRId64 " point%s and reused %" PRId64 ", in %s", run->points_measured,
                 text_plural(run->points_measured), run->points_reused, took);
    free(took);
}

static void write_results(struct sweep *sweep) {
    struct error error = {0};
    const struct sweep_options *options = sweep->options;
    bool ok = recorder_close(&sweep->recorder, &error);
    if (options->output && options->shard.count)
        ok = part_gather(options->output, &error) && ok;
    if (!ok && sweep->error->status != STATUS_CANNOT_WRITE)
        *sweep->error = error;
}

/* A run, in order. An error before record_start refuses the run, and nothing is overwritten. After
 * a later error, only the phases marked `always` still run. */
static const struct {
    const char *name;
    void (*run)(struct sweep *sweep);
    bool always;
} phases[] = {
    {"check the output path", check_output, false},
    {"assign devices", assign_devices, false},
    {"plan the curves", plan_curves, false},
    {"open the results", open_results, false},
    {"record the start", record_start, false},
    {"match stored curves", match_stored_curves, true},
    {"verify stored curves' runtimes", verify_runtimes, false},
    {"test devices with the canary", test_devices, false},
    {"measure", measure, false},
    {"measure models whose files have changed", measure_replaced_models, false},
    {"look for unfinished curves", explain_unfinished, false},
    {"rank close backends", rank_close_curves, false},
    {"stop the workers", stop_workers, true},
    {"hash the converted files", hash_conversions, false},
    {"finalize the curves", finalize, true},
    {"estimate the real sweep's time", estimate, false},
    {"record the end", record_end, true},
    {"write the result file", write_results, true},
};

static double default_rank_timeout(const struct spec *spec) {
    double seconds = spec->models.count ? MIN_RANK_TIMEOUT_S : MAX_RANK_TIMEOUT_S;
    for (size_t i = 0; i < spec->models.count; i++)
        seconds = fmax(seconds, spec->models.at[i].point_timeout_s);
    return fmin(seconds, MAX_RANK_TIMEOUT_S);
}

static struct run *new_run(const struct spec *spec, const struct sweep_options *options,
                           int ranks) {
    struct run *run = record_new(&run_type);
    struct strings words = {0};
    for (char *const *argv = options->argv; *argv; argv++)
        strings_add(&words, *argv);
    char *mpi = comm_library(), *spec_text = json_print(spec->json);
    record_set_text(&run->id, hash_unique().hex);
    record_set_text(&run->version, BATCHSWEEP_VERSION);
    record_set_text(&run->mpi, mpi);
    record_set_json(&run->command, json_from_strings(&words));
    record_set_text(&run->folder, spec->folder);
    record_set_text(&run->spec, spec_text);
    record_set_text(&run->slurm_job, getenv("SLURM_JOB_ID"));
    record_set_text(&run->slurm_array, getenv("SLURM_ARRAY_JOB_ID"));
    record_set_json(&run->environment, revisit_environment());
    run->slurm_restarts = (int64_t)fmin(fmax(environment_number("SLURM_RESTART_COUNT"), 0), 1e9);
    run->started = clock_wall();
    run->ranks = ranks;
    run->fresh_since = options->resume.fresh_since;
    run->shard = options->shard.index;
    run->shards = options->shard.count;
    free(spec_text);
    free(mpi);
    strings_free(&words);
    return run;
}

static const char *cause_of_stop(const struct sweep *sweep) {
    if (sweep->loop.out_of_time)
        return deadline_is_job_end(&sweep->loop.deadline) ? "job_end" : "time_limit";
    return sweep->heartbeat->signal == SIGUSR1 ? "warned" : "lost";
}

enum status sweep_run(struct heartbeat *heartbeat, const struct spec *spec,
                      const struct sweep_options *options, struct sweep_outcome *outcome,
                      struct error *error) {
    struct sweep sweep = {spec, options, heartbeat, outcome, error, .started = clock_now()};
    struct run *run = new_run(spec, options, heartbeat->size);
    sweep.recorder = (struct recorder){.results = &outcome->results, .run = run};
    sweep.plan.inputs = (struct plan_inputs){
        spec, &sweep.assignment, run->id, !options->output, options->estimate, options->shard};
    sweep.meter.on_terminal = log_is_terminal();
    sweep.resume = (struct resume){options->resume, &sweep.plan, &sweep.recorder, &sweep.meter,
                                   options->tasks.cache_dir};
    sweep.loop = (struct event_loop){heartbeat,
                                     &sweep.assignment,
                                     &sweep.recorder,
                                     &sweep.meter,
                                     options->tasks,
                                     .deadline = deadline_make(options->deadline),
                                     .verbose = options->verbose};
    sweep.loop.builder.run_id = run->id;
    sweep.loop.builder.assignment = sweep.loop.assignment;
    heartbeat->timeout_s =
        isnan(options->rank_timeout_s) ? default_rank_timeout(spec) : options->rank_timeout_s;

    for (size_t i = 0; i < COUNT_OF(phases); i++) {
        if (error->status && !(phases[i].always && outcome->run))
            continue;
        if (options->verbose)
            log_info("trace: phase: %s", phases[i].name);
        phases[i].run(&sweep);
    }

    bool finding = run->outcome == RUN_FINDING;
    if (error->status == STATUS_STOPPED)
        outcome->cause = cause_of_stop(&sweep);
    assignment_failed_hosts(&sweep.assignment, &outcome->failed_hosts);
    if (!outcome->run) { /* the results never took these over */
        record_free(&run_type, run);
        for (size_t i = 0; i < sweep.assignment.ranks.count; i++)
            record_free(&device_type, sweep.assignment.ranks.at[i].device);
    }
    free(sweep.stranded.at);
    progress_free(&sweep.meter);
    plan_free(&sweep.plan);
    assignment_free(&sweep.assignment);
    return error->status ? error->status : finding ? STATUS_FINDING : STATUS_DONE;
}

void sweep_outcome_free(struct sweep_outcome *outcome) {
    strings_free(&outcome->failed_hosts);
    free(outcome->estimates.at);
    free(outcome->curves.at);
    results_free(&outcome->results);
}
