#include "coordinator/submit/submit.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/util/child.h"
#include "common/util/clock.h"
#include "common/util/file.h"
#include "common/util/log.h"
#include "coordinator/slurm/job.h"
#include "coordinator/store/disk.h"
#include "coordinator/store/lease.h"
#include "coordinator/store/parts.h"
#include "coordinator/store/submission.h"
#include "coordinator/submit/sbatch_command.h"

/* One call of sbatch. */
struct call {
    const char *on;
    struct strings words;
    pid_t pid;
    FILE *reply; /* its stdout; NULL unless it was started */
    bool submitted;
};

/* New parts need not wait for parts that run by hand, since they leave their work to them. */
static bool check_unused(const char *output, bool in_parts, struct error *error) {
    struct slurm_job job;
    if (!slurm_job_find_recorded(output, &job, error))
        return false;
    if (job.phase != SLURM_ENDED)
        return error_set(error,
                         "%s is in use by Slurm job %s, which is %s: wait for it, `scancel %s`, or "
                         "choose another file with -o",
                         output, job.id, job.state, job.id);
    char *owner = lease_await_owner(output);
    struct strings parts = parts_list(output);
    for (size_t i = 0; !owner && !in_parts && i < parts.count; i++)
        owner = lease_live_owner(parts.at[i]);
    strings_free(&parts);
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

/* As a shell reads it back. The caller frees it. */
static char *quoted(const char *word) {
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
                                "-_=+:,./@%";
    const char *quote = *word && !word[strspn(word, plain)] ? "" : "'";
    struct text text = {0};
    text_add(&text, quote);
    for (; *word; word++)
        text_addf(&text, "%s%c", *word == '\'' ? "'\\'" : "", *word); /* ' becomes '\'' */
    text_add(&text, quote);
    return text_take(&text);
}

static void print_quoted(const struct strings *words) {
    for (size_t i = 0; i < words->count; i++) {
        char *word = quoted(words->at[i]);
        printf("%s%c", word, i + 1 < words->count ? ' ' : '\n');
        free(word);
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
static void record_job(struct call *call, const char *output, struct submission *submission,
                       struct error *error) {
    for (char line[256]; !call->submitted && fgets(line, sizeof line, call->reply);) {
        line[strcspn(line, "\n")] = '\0';
        int digits = (int)strspn(line, "0123456789");
        if (!digits || (line[digits] && line[digits] != ';'))
            continue; /* a site's wrapper may print more */
        call->submitted = true;
        submission_add(submission, line, call->on);
        submission_write(output, submission, error);
        printf("%.*s\n", digits, line);
        fflush(stdout);
        char *name = quoted(output);
        log_info("Submitted job %.*s%s%s. Follow it with: batchsweep status %s", digits, line,
                 *call->on ? " on " : "", call->on, name);
        free(name);
    }
}

static int finish(struct call *call, struct error *error) {
    while (fgetc(call->reply) != EOF)
        continue;
    fclose(call->reply);
    call->reply = NULL;
    int status = 0;
    waitpid(call->pid, &status, 0);
    if (status && !(call->submitted && WIFEXITED(status))) {
        char *end = child_describe_end(status);
        error_set(error, "sbatch %s%s%s", end, *call->on ? " for --on " : "", call->on);
        free(end);
    }
    return WEXITSTATUS(status);
}

/* A mistake in the last --on must not leave the first in the queue, where it would block the
 * corrected command. */
static bool try_all(const struct call *calls, size_t count, struct error *error) {
    for (size_t i = 0; count > 1 && i < count; i++)
        if (!sbatch_command_try(&calls[i].words, NULL, error))
            return error_wrap(error, "nothing was submitted, since Slurm refuses --on %s",
                              calls[i].on);
    return true;
}

/* A part that never starts cannot note that its old curves are to be replaced. So the time of a
 * --fresh in parts goes to its own jobs, and to those of every later submit. */
static double fresh_since_of(const struct submit_job *job) {
    struct submission last = submission_read(job->output);
    double since = !job->fresh         ? last.fresh_since
                   : submit_parts(job) ? fmax(floor(clock_wall()), last.fresh_since + 1)
                                       : NAN;
    submission_free(&last);
    return since;
}

/* All are submitted before any is waited for. A finding is less bad than any other status but 0. */
static enum status call_all(const struct submit_job *job, struct call *calls, size_t count,
                            double fresh_since, struct error *error) {
    struct submission submission = {
        .parts = submit_parts(job), .time = clock_wall(), .fresh_since = fresh_since};
    char *folder = disk_beside(job->output, "");
    bool ok = try_all(calls, count, error) && file_make_folders(folder, error);
    for (size_t i = 0; ok && i < count && !error->status; i++) {
        if ((calls[i].reply = start_sbatch(&calls[i].words, &calls[i].pid, error)))
            record_job(&calls[i], job->output, &submission, error);
        if (calls[i].reply && !calls[i].submitted)
            finish(&calls[i], error);
    }
    if (error->status && submission.jobs.count)
        error_append(error, "; the jobs above are submitted");
    int worst = STATUS_DONE;
    for (size_t i = 0; i < count; i++) {
        int status = calls[i].reply ? finish(&calls[i], error) : STATUS_DONE;
        worst = status && (!worst || worst == STATUS_FINDING) ? status : worst;
    }
    free(folder);
    submission_free(&submission);
    return error->status ? error->status : (enum status)worst;
}

enum status submit_job(const struct submit_job *job, struct error *error) {
    if (getenv("SLURM_JOB_ID"))
        forget_enclosing_job();
    size_t count = job->on.count ? job->on.count : 1;
    struct call *calls = memory_new(count, sizeof *calls);
    double fresh_since = fresh_since_of(job);
    bool ok = check_unused(job->output, submit_parts(job), error);
    for (size_t i = 0; ok && i < count; i++) {
        calls[i].on = job->on.count ? job->on.at[i] : "";
        ok = sbatch_command_build(job, calls[i].on, &calls[i].words, error);
        if (!isnan(fresh_since))
            strings_take(&calls[i].words, text_format("--fresh-since=%.0f", fresh_since));
    }
    enum status status =
        ok && !job->dry_run ? call_all(job, calls, count, fresh_since, error) : error->status;
    for (size_t i = 0; i < count; i++) {
        if (ok && job->dry_run)
            print_quoted(&calls[i].words);
        strings_free(&calls[i].words);
    }
    free(calls);
    return status;
}
