#include "coordinator/submit/submit.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/spec/operand.h"
#include "common/util/child.h"
#include "common/util/file.h"
#include "common/util/log.h"
#include "common/util/memory.h"
#include "coordinator/slurm/job.h"
#include "coordinator/store/disk.h"
#include "coordinator/store/lease.h"
#include "coordinator/submit/default_memory.h"

static void add_option(struct strings *words, const char *name, char *value) {
    strings_add(words, name);
    strings_take(words, value);
}

/* The user's options follow ours, to override them. Paths become absolute, because those options
 * may start the job in another folder. */
static void build_command(const struct submit_job *job, const char *output, struct strings *words) {
    strings_add(words, "sbatch");
    strings_add(words, "--parsable");
    strings_take(words, text_format("--nodes=%d", job->nodes));
    strings_take(words, text_format("--ntasks-per-node=%d", job->tasks_per_node));
    strings_take(words, text_format("--cpus-per-task=%d", job->cpus_per_task));
    if (job->gpus_per_node)
        strings_take(words, text_format("--gres=gpu:%s", job->gpus_per_node));
    strings_add_all(words, job->sbatch_options);

    strings_take(words, path_installed("share/batchsweep/slurm/batchsweep.sbatch"));
    add_option(words, "--batchsweep", path_installed("bin/batchsweep"));
    if (job->launcher)
        add_option(words, "--launcher", text_copy(job->launcher));
    if (job->max_restarts >= 0)
        add_option(words, "--max-restarts", text_format("%d", job->max_restarts));
    if (job->max_requeues >= 0)
        add_option(words, "--max-requeues", text_format("%d", job->max_requeues));

    for (size_t i = 0; i < job->inputs->count; i++) {
        const char *input = job->inputs->at[i];
        strings_take(words, operand_kind(input) == OPERAND_IMPORT ? text_copy(input)
                                                                  : path_absolute(input));
    }
    strings_take(words, text_format("--output=%s", output));
    strings_add_all(words, &job->run_flags);
}

static bool check_unused(const char *output, struct error *error) {
    struct slurm_job job;
    if (!slurm_job_find_recorded(output, &job, error))
        return false;
    if (job.phase != SLURM_ENDED)
        return error_set(error,
                         "%s is in use by Slurm job %s, which is %s: wait for it, `scancel %s`, or "
                         "choose another file with -o",
                         output, job.id, job.state, job.id);
    char *owner = lease_await_owner(output);
    if (owner)
        error_set(
            error,
            "%s is in use by a running sweep (%s): wait for it, or choose another file with -o",
            output, owner);
    free(owner);
    return !error->status;
}

/* From within a job, as under scrontab, sbatch would hand that job's variables to the new one,
 * whose srun would take them for options. Only the user's own settings stay. */
static void forget_enclosing_job(void) {
    static const char *const settings[] = {"SLURM_CONF", "SLURM_CLUSTERS", "SLURM_MPI_TYPE",
                                           "SLURM_JWT"};
    struct strings names = {0};
    for (char **variable = environ; *variable; variable++) {
        bool keep = !text_starts_with(*variable, "SLURM_");
        for (size_t i = 0; i < COUNT_OF(settings); i++)
            keep = keep || text_starts_with(*variable, settings[i]);
        if (!keep)
            strings_take(&names, text_format("%.*s", (int)strcspn(*variable, "="), *variable));
    }
    for (size_t i = 0; i < names.count; i++)
        unsetenv(names.at[i]);
    strings_free(&names);
}

static void print_quoted(const struct strings *words) {
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
                                "-_=+:,./@%";
    for (size_t i = 0; i < words->count; i++) {
        const char *word = words->at[i];
        const char *quote = *word && !word[strspn(word, plain)] ? "" : "'";
        fputs(quote, stdout);
        for (; *word; word++)
            printf("%s%c", *word == '\'' ? "'\\'" : "", *word); /* ' becomes '\'' */
        printf("%s%c", quote, i + 1 < words->count ? ' ' : '\n');
    }
}

/* Returns sbatch's stdout, or NULL. Its stderr is ours. */
static FILE *start_sbatch(const struct strings *words, pid_t *pid, struct error *error) {
    int ends[2] = {-1, -1}, failure = pipe2(ends, O_CLOEXEC) ? errno : 0;
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    if (!failure)
        failure = posix_spawnp(pid, words->at[0], &actions, NULL, words->at, environ);
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    if (!failure)
        return fdopen(ends[0], "r");
    close(ends[0]);
    error_set(error, "sbatch cannot be started: %s", strerror(failure));
    return NULL;
}

/* With --parsable, sbatch prints JOB or JOB;CLUSTER, and with --test-only nothing. The line is
 * handled when it comes, because with --wait sbatch then runs for as long as the job does. */
static bool record_job(FILE *reply, const char *output, struct error *error) {
    bool submitted = false;
    for (char line[256]; fgets(line, sizeof line, reply);) {
        line[strcspn(line, "\n")] = '\0';
        int digits = (int)strspn(line, "0123456789");
        if (!digits || (line[digits] && line[digits] != ';'))
            continue; /* a site's wrapper may print more */
        submitted = true;
        slurm_job_record(output, line, error);
        printf("%.*s\n", digits, line);
        fflush(stdout);
        log_info("Submitted job %.*s. Follow it with: batchsweep status %s", digits, line, output);
    }
    return submitted;
}

static enum status call_sbatch(const struct strings *words, const char *output,
                               struct error *error) {
    char *folder = disk_beside(output, "");
    pid_t pid = 0;
    FILE *reply = file_make_folders(folder, error) ? start_sbatch(words, &pid, error) : NULL;
    free(folder);
    if (!reply)
        return error->status;
    bool submitted = record_job(reply, output, error);
    fclose(reply);
    int status = 0;
    waitpid(pid, &status, 0);
    if (status && !(submitted && WIFEXITED(status))) {
        char *end = child_describe_end(status);
        error_set(error, "sbatch %s", end);
        free(end);
    }
    return error->status ? error->status : (enum status)WEXITSTATUS(status);
}

enum status submit_job(const struct submit_job *job, struct error *error) {
    if (getenv("SLURM_JOB_ID"))
        forget_enclosing_job();
    if (!check_unused(job->output, error))
        return error->status;
    char *output = path_absolute(job->output);
    struct strings words = {0};
    build_command(job, output, &words);
    default_memory_add(job, &words);
    enum status status = STATUS_DONE;
    if (job->dry_run)
        print_quoted(&words);
    else
        status = call_sbatch(&words, job->output, error);
    strings_free(&words);
    free(output);
    return status;
}
