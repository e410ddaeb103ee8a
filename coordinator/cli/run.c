/* batchsweep run: every rank hosts a worker, and rank 0 the coordinator too. */
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <signal.h>

#include "common/util/child.h"
#include "common/util/clock.h"
#include "common/util/file.h"
#include "common/util/log.h"
#include "coordinator/cli/output_file.h"
#include "coordinator/cli/results_flags.h"
#include "coordinator/cli/run_flags.h"
#include "coordinator/cli/spec_flags.h"
#include "coordinator/estimate/estimate_view.h"
#include "coordinator/health/health_view.h"
#include "coordinator/report/report.h"
#include "coordinator/store/disk.h"
#include "coordinator/sweep/stop_marks.h"
#include "coordinator/sweep/sweep.h"
#include "worker/worker.h"

static const struct flag own_flags[] = {
    {"smoke", 0, NULL, "try one tiny point of each curve, and store nothing"},
    {"estimate", 0, NULL, "a longer --smoke, which says how long the sweep will take"},
    {"shard", 0, "I/N", "run the I-th of N parts, from 0; parts may run at the same time"},
    {"fresh-since", 0, "SECONDS", "measure again the curves that were begun before this Unix time"},
    {"exit-file", 0, "FILE", "for batch scripts: gets the line STATUS CAUSE POINTS-MEASURED"},
    {0},
};

/* FILE.d, or for a smoke test a temporary folder. NULL on failure. */
static char *side_folder(const char *output, struct error *error) {
    if (output) {
        char *beside = disk_beside(output, ""), *absolute = path_absolute(beside);
        free(beside);
        return absolute;
    }
    char *folder = text_copy("/tmp/batchsweep-smoke-XXXXXX");
    if (mkdtemp(folder))
        return folder;
    error_record(error, STATUS_CANNOT_WRITE, "%s: cannot be created: %s", folder, strerror(errno));
    free(folder);
    return NULL;
}

static bool is_smoke(const struct arguments *arguments) {
    return arguments_has(arguments, "smoke") || arguments_has(arguments, "estimate");
}

static bool read_shard(const struct arguments *arguments, struct shard *shard,
                       struct error *error) {
    const char *text = arguments_text(arguments, "shard");
    char index[8], count[8];
    int length = 0;
    *shard = (struct shard){0};
    if (text && sscanf(text, "%7[0-9]/%7[0-9]%n", index, count, &length) == 2 && !text[length])
        *shard = (struct shard){strtoll(index, NULL, 10), strtoll(count, NULL, 10)};
    return !text || (shard->index < shard->count && shard->count <= MAX_SHARDS) ||
           error_set(error,
                     "--shard must be I/N, with I from 0 to N - 1 and N at most %d, not \"%s\"",
                     MAX_SHARDS, text);
}

static bool read_options(const struct arguments *arguments, double started,
                         struct sweep_options *options, struct error *error) {
    const char *output = arguments_text(arguments, "output");
    double limit_s = INFINITY;
    *options = (struct sweep_options){
        .argv = arguments->argv,
        .output = output ? output : RUN_DEFAULT_OUTPUT,
        .rank_timeout_s = NAN,
        .verbose = arguments_has(arguments, "verbose"),
        .estimate = arguments_has(arguments, "estimate"),
        .resume = {.fresh = arguments_has(arguments, "fresh"),
                   .retry_failed = arguments_has(arguments, "retry-failed"),
                   .fresh_since = NAN,
                   .restarted = environment_number("SLURM_RESTART_COUNT") > 0 ||
                                environment_number("BATCHSWEEP_RESTART_COUNT") > 0},
    };
    if (is_smoke(arguments))
        options->output = NULL;
    bool ok =
        run_flags_times(arguments, &limit_s, &options->rank_timeout_s, error) &&
        read_shard(arguments, &options->shard, error) &&
        arguments_number(arguments, "fresh-since", 0, 1e11, &options->resume.fresh_since, error) &&
        (!options->estimate || !arguments_has(arguments, "health") ||
         error_set(error, "--estimate is for a sweep of models, not for --health"));
    options->deadline = started + limit_s;
    return ok;
}

static void print_outcome(const struct spec *spec, const struct sweep_outcome *outcome,
                          enum format format, FILE *out) {
    if (outcome->estimates.count) {
        estimate_print(&outcome->estimates, format, out);
    } else if (spec->models.count) {
        struct decisions decisions;
        decisions_make(outcome->curves.at, outcome->curves.count,
                       &(struct decision_options){.budget = BUDGET_NONE}, &decisions);
        devices_lost(&outcome->results, outcome->run->id, &decisions.lost);
        decisions.results = &outcome->results;
        report_print(&decisions, false, format, out);
        decisions_free(&decisions);
    } else {
        struct health health = {0};
        health_assess(&outcome->results, outcome->run->id, &health);
        health_print(&health, format, out);
        health_free(&health);
    }
    fflush(out);
}

static void report_location(const struct sweep_options *options, struct error *error) {
    if (options->estimate)
        log_info("This was only an estimate, and nothing was stored");
    else if (!options->output)
        log_info("This was a smoke test: its timings mean little, and nothing was stored");
    else if (!error->status)
        log_info("The results are in %s", options->output);
    else
        error_append(error, "; %s are kept, and the same command%s resumes the sweep",
                     error->status == STATUS_CANNOT_WRITE ? "the results on disk"
                                                          : "the results so far",
                     options->resume.fresh ? " without --fresh" : "");
}

static enum status sweep_in(const char *folder, const struct arguments *arguments,
                            struct heartbeat *heartbeat, const struct spec *spec,
                            struct sweep_options options, struct sweep_outcome *outcome,
                            struct error *error) {
    enum format format;
    if (!results_flags_format(arguments, &format, error))
        return error->status;
    const char *named_cache = arguments_text(arguments, "cache-dir");
    char *cache_dir = named_cache ? path_absolute(named_cache) : path_join(folder, "cache");
    char *log_dir = path_join(folder, "logs");
    options.tasks.folder = spec->folder;
    options.tasks.cache_dir = cache_dir;
    options.tasks.log_dir = log_dir;
    enum status status = sweep_run(heartbeat, spec, &options, outcome, error);
    if (outcome->run) {
        if (heartbeat->signal != SIGTERM) /* SIGKILL follows it within a second */
            print_outcome(spec, outcome, format, comm_output(heartbeat->transport->comm));
        report_location(&options, error);
    }
    free(log_dir);
    free(cache_dir);
    return status;
}

static void write_exit_file(const char *path, enum status status,
                            const struct sweep_outcome *outcome) {
    struct text lines = {0};
    text_addf(&lines, "%d %s %" PRId64 "\n", status, outcome->cause ? outcome->cause : "none",
              outcome->run ? outcome->run->points_measured : 0);
    for (size_t i = 0; i < outcome->failed_hosts.count; i++)
        text_addf(&lines, "failed_host %s\n", outcome->failed_hosts.at[i]);
    struct error error = {0};
    if (!file_replace(path, lines.data, lines.length, &error))
        log_warning("%s", error.message);
    free(lines.data);
}

/* An earlier run's line is out of date, and a script can tell that this run has begun. */
static void remove_exit_file(const char *path) {
    struct stat info;
    if (lstat(path, &info) == 0 && S_ISREG(info.st_mode))
        remove(path);
}

static bool is_exit_file(const char *path, const char *head, const void *context) {
    (void)path, (void)context;
    int length = 0;
    sscanf(head, "%*[0-9]%*1[ ]%*[a-z_]%*1[ ]%*[0-9]%n", &length);
    return length && head[length] == '\n';
}

/* Also for a spec with an error, since the exit file reports that too. */
static bool check_exit_file(const struct arguments *arguments, const char *output,
                            const struct spec *spec, struct error *error) {
    struct output_file exit_file = {"exit-file", "an exit file", is_exit_file,
                                    .folder_may_come_later = true};
    struct strings in_use = {0};
    if (output) {
        strings_add(&in_use, output);
        strings_take(&in_use, disk_beside(output, "journal"));
    }
    for (size_t i = 0; i < spec->models.count; i++)
        strings_add_all(&in_use, &spec->models.at[i].files);
    struct error refusal = {0};
    bool ok = output_file_check(arguments, exit_file, &in_use, &refusal);
    if (!ok)
        *error = refusal; /* it explains a spec that is missing because the flag took it */
    strings_free(&in_use);
    return ok;
}

static enum status coordinate(const struct arguments *arguments, double started,
                              struct heartbeat *heartbeat, struct error *error) {
    struct sweep_options options;
    struct spec spec = {0};
    struct sweep_outcome outcome = {0};
    bool valid = read_options(arguments, started, &options, error) &&
                 spec_from_arguments(arguments, SPEC_FETCH_ANY, &spec, error);
    bool may_write_exit_file = check_exit_file(arguments, options.output, &spec, error);
    char *folder = valid && may_write_exit_file ? side_folder(options.output, error) : NULL;
    if (folder && arguments_has(arguments, "exit-file"))
        remove_exit_file(arguments_text(arguments, "exit-file"));
    enum status status =
        folder ? sweep_in(folder, arguments, heartbeat, &spec, options, &outcome, error)
               : error->status;
    if (may_write_exit_file && arguments_has(arguments, "exit-file"))
        write_exit_file(arguments_text(arguments, "exit-file"), status, &outcome);
    /* A smoke test's folder is kept after a failure, since the messages name logs in it. */
    if (folder && !options.output && status != STATUS_FINDING)
        file_remove_tree(folder);
    free(folder);
    sweep_outcome_free(&outcome);
    spec_free(&spec);
    return status;
}

/* Returns whether all ranks are still alive, so that MPI can be finalized. */
static bool run_rank(const struct arguments *arguments, double started, struct transport *transport,
                     enum status *status) {
    struct error error = {0};
    if (comm_rank(transport->comm) > 0) {
        bool finished = transport_serve(transport, &error);
        *status = finished ? STATUS_DONE : log_error(&error);
        return finished;
    }
    struct heartbeat heartbeat = heartbeat_make(transport);
    *status = coordinate(arguments, started, &heartbeat, &error);
    if (error.status)
        log_error(&error);
    bool finished = heartbeat_shut_down(&heartbeat);
    heartbeat_free(&heartbeat);
    return finished;
}

static enum status run_run(const struct arguments *arguments, struct error *error) {
    double started = clock_now();
    transport_catch_signals();
    struct channel channel;
    struct transport transport = {.comm = comm_open(error), .channel = &channel};
    if (!transport.comm)
        return error->status;
    const char *output = arguments_text(arguments, "output");
    struct shard shard;
    if (!is_smoke(arguments) && read_shard(arguments, &shard, &(struct error){0}))
        transport_mark_signals(
            stop_mark_path(output ? output : RUN_DEFAULT_OUTPUT, shard, comm_rank(transport.comm)));
    pthread_t worker;
    if (!channel_open(&channel, error) || !worker_start(&channel, &worker, error))
        comm_abort(transport.comm, log_error(error));
    enum status status;
    if (!run_rank(arguments, started, &transport, &status))
        comm_abort(transport.comm, status);
    worker_stop(&channel, worker);
    channel_close(&channel);
    comm_close(transport.comm, status);
    return status;
}

const struct command run_command = {
    .name = "run",
    .operands = "SPEC.json|MODEL...",
    .summary = "sweep batch sizes and backends, alone or under mpirun or srun",
    .details = "Each rank takes one GPU, or else its share of the cores. The same command resumes\n"
               "a sweep that was stopped or killed, and measures only what is new or has changed.\n"
               "\n" SPEC_FLAGS_MODELS_HELP "\n"
               "  mpirun -n 4 batchsweep run model.onnx\n"
               "  batchsweep run hf:sentence-transformers/all-MiniLM-L6-v2 --dtype fp32,int8\n"
               "  batchsweep run models/ zoo.py:resnet50\n"
               "  batchsweep run sweep.json -o sweep.h5 --time-limit 2:00:00\n"
               "  batchsweep run sweep.json -o sweep.h5 --shard 0/4\n"
               "  batchsweep run sweep.json --smoke --estimate\n",
    .flags = {run_flags, own_flags, spec_flags, format_flags},
    .max_operands = SIZE_MAX,
    .run = run_run,
};
