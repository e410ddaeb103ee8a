#include "coordinator/slurm/job.h"

#include <math.h>
#include <stdio.h>

#include "common/util/child.h"
#include "common/util/clock.h"
#include "coordinator/store/submission.h"

/* Rank 0 asks between two messages, so it must not wait as long as the other ranks do for it. */
static const double IN_JOB_TIMEOUT_S = 5, TIMEOUT_S = 30;

static bool ask_squeue(const char *name, const char *format, double timeout_s, struct text *reply,
                       struct error *error) {
    /* Users set these variables for their own listings, and each could hide the job. */
    static const char *const filters[] = {"ACCOUNT",   "LICENSES", "NAMES",
                                          "PARTITION", "QOS",      "USERS"};
    struct strings words = {0};
    strings_add(&words, "env");
    for (size_t i = 0; i < COUNT_OF(filters); i++)
        strings_take(&words, text_format("--unset=SQUEUE_%s", filters[i]));
    strings_add(&words, "squeue");
    strings_add(&words, "--noheader");
    strings_add(&words, "--states=all");
    if (strstr(format, "%K"))
        strings_add(&words, "--array");
    strings_take(&words, text_format("--format=%s", format));
    strings_take(&words, text_format("--jobs=%.*s", (int)strcspn(name, ";"), name));
    if (strchr(name, ';'))
        strings_take(&words, text_format("--clusters=%s", strchr(name, ';') + 1));
    bool ok = child_capture(words.at, timeout_s, reply, error);
    strings_free(&words);
    return ok || error_wrap(error, "squeue cannot be asked about job %s", name);
}

static enum slurm_phase phase_of(const char *state) {
    static const char *const ended[] = {"BOOT_FAIL", "CANCELLED",    "COMPLETED", "DEADLINE",
                                        "FAILED",    "NODE_FAIL",    "PREEMPTED", "REVOKED",
                                        "TIMEOUT",   "OUT_OF_MEMORY"};
    for (size_t i = 0; i < COUNT_OF(ended); i++)
        if (text_equal(state, ended[i]))
            return SLURM_ENDED;
    if (text_equal(state, "SUSPENDED") || text_equal(state, "STOPPED"))
        return SLURM_SUSPENDED;
    bool waits = text_equal(state, "PENDING") || text_equal(state, "SPECIAL_EXIT") ||
                 text_starts_with(state, "REQUEUE") || text_ends_with(state, "_HOLD");
    return waits ? SLURM_QUEUED : SLURM_RUNNING;
}

/* The "=" tells a job's line from the heading that --clusters adds. */
void slurm_job_parse(char *reply, struct slurm_job *tasks, size_t count) {
    char *rest = NULL;
    for (char *line = strtok_r(reply, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
        size_t task = strtoul(line, NULL, 10); /* 0 for N/A */
        if (task >= count)
            continue;
        struct slurm_job part = tasks[task];
        if (sscanf(line + strspn(line, "0123456789N/A"), "=%31s %127[^\n]", part.state,
                   part.reason) == 2 &&
            (part.phase = phase_of(part.state)) >= tasks[task].phase)
            tasks[task] = part;
    }
}

static bool find(const char *name, const char *format, struct slurm_job *tasks, size_t count,
                 struct error *error) {
    struct slurm_job unknown = {0};
    bool named = sscanf(name, "%31[0-9]", unknown.id) == 1;
    for (size_t i = 0; i < count; i++)
        tasks[i] = unknown;
    if (!named)
        return true;
    struct text reply = {0};
    struct error failure = {0};
    /* Status 127 is that of a machine without Slurm, to which the results were copied. */
    bool ok = ask_squeue(name, format, TIMEOUT_S, &reply, &failure) ||
              strstr(failure.message, "exited with status 127") ||
              strstr(failure.message, "Invalid job id") || error_set(error, "%s", failure.message);
    slurm_job_parse(reply.data, tasks, count);
    free(reply.data);
    return ok;
}

bool slurm_job_find(const char *name, struct slurm_job *job, struct error *error) {
    return find(name, "=%T %r", job, 1, error);
}

bool slurm_job_find_tasks(const char *name, struct slurm_job *tasks, size_t count,
                          struct error *error) {
    return find(name, "%K=%T %r", tasks, count, error);
}

bool slurm_job_find_recorded(const char *output, struct slurm_job *job, struct error *error) {
    struct submission submission = submission_read(output);
    *job = (struct slurm_job){0};
    bool ok = true;
    for (size_t i = 0; ok && i < submission.jobs.count; i++) {
        struct slurm_job one;
        ok = slurm_job_find(submission.jobs.at[i].name, &one, error);
        if (!i || one.phase > job->phase)
            *job = one;
    }
    submission_free(&submission);
    return ok;
}

/* One task of an array has the array's id, by which Slurm would understand all of them. */
static char *own_name(void) {
    double job = environment_number("SLURM_JOB_ID");
    return job == environment_number("SLURM_ARRAY_JOB_ID")
               ? text_format("%.0f_%.0f", job, environment_number("SLURM_ARRAY_TASK_ID"))
               : text_format("%.0f", job);
}

bool slurm_job_seconds_left(double *seconds, struct error *error) {
    char *name = own_name(), *rest = NULL;
    struct text reply = {0};
    bool ok = ask_squeue(name, "%L", IN_JOB_TIMEOUT_S, &reply, error);
    /* A heterogeneous job has a line for each component. A job past its limit reads INVALID. */
    *seconds = INFINITY;
    for (char *line = strtok_r(reply.data, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest))
        *seconds = fmin(*seconds, text_equal(line, "INVALID") ? 0 : clock_parse_duration(line));
    free(reply.data);
    free(name);
    return ok;
}
