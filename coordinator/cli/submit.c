#include "coordinator/submit/submit.h"

#include "common/util/file.h"
#include "common/util/log.h"
#include "coordinator/cli/run_flags.h"
#include "coordinator/cli/spec_flags.h"
#include "coordinator/store/store.h"
#include "coordinator/submit/sbatch_options.h"

static const struct flag submit_flags[] = {
    {"nodes", 0, "N", "nodes to ask for (1)"},
    {"gpus-per-node", 0, "[TYPE:]N", "GPUs per node, with one task per GPU; 0 for CPU workers"},
    {"tasks-per-node", 0, "N", "CPU workers per node, with --gpus-per-node 0 (1)"},
    {"cpus-per-task", 0, "N", "cores per task (2)"},
    {"on", 0, "'SBATCH-OPTIONS'", "a job for this kind of hardware; repeatable"},
    {"array", 0, "N[%LIMIT]", "share the models among N small jobs, of which LIMIT run at once"},
    {"launcher", 0, "srun|mpirun", "the MPI launcher (srun)"},
    {"max-restarts", 0, "N", "restarts after a lost rank (5)"},
    {"max-requeues", 0, "N", "requeues at the time limit (20)"},
    {"dry-run", 0, NULL, "print the sbatch command, and submit nothing"},
    {0},
};

static bool read_count(const struct arguments *arguments, const char *name, int min, int *count,
                       struct error *error) {
    double number = *count;
    bool ok = arguments_number(arguments, name, min, 1e6, &number, error);
    *count = (int)number;
    return ok && (*count == number || error_set(error, "--%s must be a whole number", name));
}

static bool read_parts(const struct arguments *arguments, const struct spec *spec,
                       struct submit_job *job, struct error *error) {
    const char *text = arguments_text(arguments, "array");
    char parts[8] = "", limit[8] = "";
    int length = 0;
    if (text)
        sscanf(text, "%7[0-9]%n%%%7[0-9]%n", parts, &length, limit, &length);
    job->array = (int)strtol(parts, NULL, 10);
    job->array_limit = (int)strtol(limit, NULL, 10);
    if (text && (text[length] || job->array < 1 || job->array > MAX_SHARDS))
        return error_set(error, "--array must be the number of parts, from 1 to %d, not \"%s\"",
                         MAX_SHARDS, text);
    arguments_all(arguments, "on", &job->on);
    if (strings_has(&job->on, ""))
        return error_set(error,
                         "--on is empty; give options of sbatch, as in --on '-p a100 --gpus=4'");
    if (submit_parts(job) && strings_has(job->sbatch_options, ":"))
        return error_set(error,
                         "a heterogeneous job (\":\") cannot be combined with --on or --array");
    if (job->array && !spec->models.count)
        return error_set(
            error,
            "--array shares models, and --health has none; it compares the devices of one job");
    int bundles = 0;
    for (size_t i = 0; i < spec->models.count; i++)
        bundles += !spec->models.at[i].group || spec->models.at[i].group_source == i;
    if (bundles && bundles < job->array)
        log_warning(
            "a model or a group stays in one part, so only %d of the %d parts will have work",
            bundles, job->array);
    return true;
}

static bool read_job(const struct arguments *arguments, struct submit_job *job,
                     struct error *error) {
    const char *gpus = job->gpus_per_node = arguments_text(arguments, "gpus-per-node");
    int count = !gpus ? 0 : strchr(gpus, ',') ? -1 : sbatch_options_count(gpus);
    if (count < 0)
        return error_set(error, "--gpus-per-node must be N or TYPE:N, not \"%s\"", gpus);
    if (count && arguments_has(arguments, "tasks-per-node"))
        return error_set(error, "--tasks-per-node is for CPU workers: each GPU gets one task");
    const char *launcher = job->launcher = arguments_text(arguments, "launcher");
    if (launcher && !text_equal(launcher, "srun") && !text_equal(launcher, "mpirun"))
        return error_set(error, "--launcher must be srun or mpirun, not \"%s\"", launcher);
    return read_count(arguments, "nodes", 1, &job->nodes, error) &&
           read_count(arguments, "tasks-per-node", 1, &job->tasks_per_node, error) &&
           read_count(arguments, "cpus-per-task", 1, &job->cpus_per_task, error) &&
           read_count(arguments, "max-restarts", 0, &job->max_restarts, error) &&
           read_count(arguments, "max-requeues", 0, &job->max_requeues, error);
}

/* Every flag that is not submit's own goes to `run`, so a new one needs no code here. */
static void add_run_flags(const struct arguments *arguments, struct strings *words) {
    for (size_t i = 0; i < arguments->uses.count; i++) {
        const struct flag_use *use = &arguments->uses.at[i];
        if (flag_is_in(submit_flags, use->flag) || text_equal(use->flag->name, "output"))
            continue;
        char *value = text_equal(use->flag->name, "cache-dir") ? path_absolute(use->value)
                                                               : text_copy(use->value);
        strings_take(words, text_format("--%s%s%s", use->flag->name, *value ? "=" : "", value));
        free(value);
    }
}

static enum status run(const struct arguments *arguments, struct error *error) {
    const char *output = arguments_text(arguments, "output");
    struct submit_job job = {
        .output = output ? output : RUN_DEFAULT_OUTPUT,
        .tasks_per_node = 1,
        .cpus_per_task = 2,
        .max_restarts = -1,
        .max_requeues = -1,
        .sbatch_options = &arguments->passed_on,
        .inputs = &arguments->operands,
        .fresh = arguments_has(arguments, "fresh"),
        .dry_run = arguments_has(arguments, "dry-run"),
    };
    add_run_flags(arguments, &job.run_flags);
    /* Check now what `run` would refuse only after the wait in the queue. */
    struct spec spec;
    double unused_s;
    enum status status = STATUS_DONE;
    if (spec_from_arguments(arguments, SPEC_FETCH_ALL, &spec, error) &&
        run_flags_times(arguments, &unused_s, &unused_s, error) &&
        store_check_output(job.output, error) && read_job(arguments, &job, error) &&
        read_parts(arguments, &spec, &job, error))
        status = submit_job(&job, error);
    spec_free(&spec);
    strings_free(&job.on);
    strings_free(&job.run_flags);
    return error->status ? error->status : status;
}

const struct command submit_command = {
    .name = "submit",
    .operands = "SPEC.json|MODEL... [-- SBATCH-OPTIONS]",
    .summary = "check a sweep and submit it to Slurm",
    .details =
        "The job restarts after a lost rank, and requeues itself at its time limit, until\n"
        "the sweep is done. Its id is printed on stdout. With `-- --wait`, submit waits for\n"
        "the job and exits with its status. With --on or --array, several jobs write to the\n"
        "one result file, and submitting again finishes what they left.\n"
        "\n" SPEC_FLAGS_MODELS_HELP "\n"
        "  batchsweep submit sweep.json --nodes 2 --gpus-per-node 8 -- --time=8:00:00\n"
        "  batchsweep submit sweep.json --on '-p a100 --gpus=4' --on '-p h100 --gpus=4'\n"
        "  batchsweep submit sweep.json --gpus-per-node 1 --array 16\n"
        "  batchsweep submit --health --nodes 16 --gpus-per-node h100:8 -o health.h5\n",
    .flags = {submit_flags, run_flags, spec_flags},
    .max_operands = SIZE_MAX,
    .passes_on = true,
    .run = run,
};
