/* batchsweep submit: checks a sweep, and hands the batch script to sbatch. */
#include <math.h>

#include "common/util/child.h"
#include "common/util/file.h"
#include "common/util/log.h"
#include "coordinator/cli/run_flags.h"
#include "coordinator/cli/spec_flags.h"
#include "coordinator/store/disk.h"
#include "coordinator/store/store.h"

static const double SLURM_TIMEOUT_S = 120;

static const struct flag submit_flags[] = {
    {"nodes", 0, "N", "nodes to ask for (1)"},
    {"gpus-per-node", 0, "[TYPE:]N", "GPUs on each, with a task for each; 0 for CPU workers"},
    {"tasks-per-node", 0, "N", "CPU workers on each node, with --gpus-per-node 0 (1)"},
    {"cpus-per-task", 0, "N", "cores for each task (2)"},
    {"launcher", 0, "srun|mpirun", "what starts the ranks (srun, with --mpi=pmix)"},
    {"max-restarts", 0, "N", "restarts after a lost rank (5)"},
    {"max-requeues", 0, "N", "requeues at the time limit (20)"},
    {"dry-run", 0, NULL, "print the sbatch command, and submit nothing"},
    {0},
};

static void add_word(struct strings *words, char *word) {
    strings_add(words, word);
    free(word);
}

static bool read_count(const struct arguments *arguments, const char *name, double min,
                       double *count, struct error *error) {
    return arguments_number(arguments, name, min, 1e6, count, error) &&
           (*count == floor(*count) || error_set(error, "--%s must be a whole number", name));
}

static bool add_resources(const struct arguments *arguments, struct strings *words,
                          struct error *error) {
    const char *gpus = arguments_text(arguments, "gpus-per-node");
    if (!gpus)
        return error_set(error, "give --gpus-per-node N, or --gpus-per-node 0 for CPU workers");
    const char *digits = strrchr(gpus, ':') ? strrchr(gpus, ':') + 1 : gpus;
    if (!*digits || digits[strspn(digits, "0123456789")] || strlen(digits) > 4)
        return error_set(error, "--gpus-per-node must be N or TYPE:N, not \"%s\"", gpus);
    double count = strtod(digits, NULL), nodes = 1, cpus = 2, tasks = fmax(count, 1);
    if (count > 0 && arguments_has(arguments, "tasks-per-node"))
        return error_set(error, "--tasks-per-node is for CPU workers: each GPU gets one task");
    if (!read_count(arguments, "nodes", 1, &nodes, error) ||
        !read_count(arguments, "tasks-per-node", 1, &tasks, error) ||
        !read_count(arguments, "cpus-per-task", count > 0 ? 2 : 1, &cpus, error))
        return false;
    add_word(words, text_format("--nodes=%.0f", nodes));
    add_word(words, text_format("--ntasks-per-node=%.0f", tasks));
    add_word(words, text_format("--cpus-per-task=%.0f", cpus));
    if (count > 0)
        add_word(words, text_format("--gres=gpu:%s", gpus));
    return true;
}

static bool add_script(const struct arguments *arguments, struct strings *words,
                       struct error *error) {
    static const char *const counts[] = {"max-restarts", "max-requeues"};
    add_word(words, path_installed("share/batchsweep/slurm/batchsweep.sbatch"));
    strings_add(words, "--batchsweep");
    add_word(words, path_installed("bin/batchsweep"));
    const char *launcher = arguments_text(arguments, "launcher");
    if (launcher && !text_equal(launcher, "srun") && !text_equal(launcher, "mpirun"))
        return error_set(error, "--launcher must be srun or mpirun, not \"%s\"", launcher);
    if (launcher) {
        strings_add(words, "--launcher");
        strings_add(words, launcher);
    }
    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        double count = -1;
        if (!read_count(arguments, counts[i], 0, &count, error))
            return false;
        if (count >= 0) {
            add_word(words, text_format("--%s", counts[i]));
            add_word(words, text_format("%.0f", count));
        }
    }
    return true;
}

static bool is_submits_own(const struct flag *flag) {
    for (const struct flag *own = submit_flags; own->name; own++)
        if (own == flag)
            return true;
    return false;
}

/* Paths become absolute, since sbatch may be told to start the job elsewhere. */
static void add_run(const struct arguments *arguments, const char *output, struct strings *words) {
    for (size_t i = 0; i < arguments->operands.count; i++)
        add_word(words, path_absolute(arguments->operands.at[i]));
    add_word(words, text_format("--output=%s", output));
    for (size_t i = 0; i < arguments->uses.count; i++) {
        const struct flag_use *use = &arguments->uses.at[i];
        if (is_submits_own(use->flag) || text_equal(use->flag->name, "output"))
            continue;
        char *value = text_equal(use->flag->name, "cache-dir") ? path_absolute(use->value)
                                                               : text_copy(use->value);
        add_word(words, text_format("--%s%s%s", use->flag->name, *value ? "=" : "", value));
        free(value);
    }
}

/* The job that was last submitted for the output is named in a file beside it. */
static bool check_no_job(const char *output, const char *job_file, struct error *error) {
    struct text job = {0}, queue = {0};
    struct error absent = {0};
    bool ok = true;
    if (file_read(job_file, 64, &job, &absent)) {
        char *argv[] = {"squeue", "--noheader", "--all", "--format=%i", NULL};
        char *line = text_format("\n%s\n", job.data);
        text_add(&queue, "\n");
        ok = child_capture(argv, SLURM_TIMEOUT_S, &queue, error);
        if (ok && strstr(queue.data, line))
            ok = error_set(error,
                           "%s belongs to Slurm job %s, which is queued or running: wait for it, "
                           "`scancel %s`, or choose another file with -o",
                           output, job.data, job.data);
        free(line);
    }
    free(queue.data);
    free(job.data);
    return ok;
}

static bool check_no_run(const char *output, struct error *error) {
    char *owner = store_owner(output);
    bool ok = !owner || error_set(error,
                                  "%s belongs to a live run (%s): wait for it, or choose "
                                  "another file with -o",
                                  output, owner);
    free(owner);
    return ok;
}

static bool check_sweep(const struct arguments *arguments, const char *output,
                        struct error *error) {
    struct spec spec = {0};
    double unused_s;
    bool ok = spec_from_arguments(arguments, &spec, error) &&
              run_flags_times(arguments, &unused_s, &unused_s, error) &&
              store_check_output(output, error);
    spec_free(&spec);
    return ok;
}

static void print_quoted(const struct strings *words) {
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
                                "-_=+:,./@%";
    for (size_t i = 0; i < words->count; i++) {
        const char *word = words->at[i];
        const char *quote = *word && !word[strspn(word, plain)] ? "" : "'";
        fputs(quote, stdout);
        for (; *word; word++) {
            if (*word == '\'')
                fputs("'\\''", stdout);
            else
                putchar(*word);
        }
        printf("%s%c", quote, i + 1 < words->count ? ' ' : '\n');
    }
}

static bool call_sbatch(const struct strings *words, const char *output, const char *job_file,
                        struct error *error) {
    struct text reply = {0};
    char *folder = path_folder(job_file);
    bool ok = file_make_folders(folder, error) &&
              child_capture(words->at, SLURM_TIMEOUT_S, &reply, error);
    /* With --parsable it prints JOB or JOB;CLUSTER, and with --test-only nothing. */
    const char *job = ok ? reply.data + strcspn(reply.data, "0123456789") : "";
    int length = (int)strspn(job, "0123456789");
    if (length) {
        printf("%.*s\n", length, job);
        log_info("Submitted job %.*s. Follow it with: batchsweep status %s", length, job, output);
        ok = file_replace(job_file, job, (size_t)length, error);
    }
    free(folder);
    free(reply.data);
    return ok;
}

static enum status run_submit(const struct arguments *arguments, struct error *error) {
    const char *named = arguments_text(arguments, "output");
    named = named ? named : RUN_DEFAULT_OUTPUT;
    char *output = path_absolute(named), *job_file = disk_beside(output, "job");
    struct strings words = {0};
    strings_add(&words, "sbatch");
    strings_add(&words, "--parsable");
    bool ok = check_sweep(arguments, named, error) && add_resources(arguments, &words, error);
    strings_add_all(&words, &arguments->passed_on);
    ok = ok && add_script(arguments, &words, error) && check_no_job(named, job_file, error) &&
         check_no_run(named, error);
    add_run(arguments, output, &words);
    if (ok && arguments_has(arguments, "dry-run"))
        print_quoted(&words);
    else if (ok)
        call_sbatch(&words, named, job_file, error);
    strings_free(&words);
    free(job_file);
    free(output);
    return error->status;
}

const struct command submit_command = {
    .name = "submit",
    .operands = "SPEC.json|MODEL.onnx... [-- SBATCH-OPTIONS]",
    .summary = "check a sweep and submit it to Slurm",
    .details = "The job restarts after a lost rank, and requeues itself at its time limit, until\n"
               "the sweep is done. Its id is printed on stdout.\n"
               "\n"
               "  batchsweep submit sweep.json --nodes 2 --gpus-per-node 8 -- --time=8:00:00\n"
               "  batchsweep submit --health --nodes 16 --gpus-per-node h100:8 -o health.h5\n",
    .flags = {submit_flags, run_flags, spec_flags},
    .max_operands = SIZE_MAX,
    .passes_on = true,
    .run = run_submit,
};
