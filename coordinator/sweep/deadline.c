#include "coordinator/sweep/deadline.h"

#include <math.h>
#include <stdlib.h>

#include "common/util/child.h"
#include "common/util/clock.h"
#include "common/util/log.h"
#include "coordinator/analysis/run_end.h"
#include "coordinator/slurm/job.h"

/* A tenth of the run's time, within these limits, is kept for writing and requeueing. */
static const double MIN_MARGIN_S = 2, MAX_MARGIN_S = 60;

/* squeue counts whole seconds, so a smaller change of the job's end is none. */
static const double MIN_CHANGE_S = 2;

/* SIGUSR1 within this time of the job's end is Slurm's early warning, and the running points were
 * planned to finish before that end. Any other SIGUSR1 asks for a stop, and gets a short grace. */
static const double MAX_WARNING_S = 300, GRACE_S = 2;

static const char own_limit_name[] = "the time limit";

struct deadline deadline_make(double time_limit) {
    /* From 23.02 on, Slurm sets this when the job starts. It serves where squeue is missing. */
    double now = clock_now(), end = environment_number("SLURM_JOB_END_TIME");
    struct deadline deadline = {.started = now,
                                .time_limit = time_limit,
                                .job_end = end > 0 ? now + end - clock_wall() : INFINITY};
    deadline_follow_job(&deadline, 0);
    return deadline;
}

double deadline_time(const struct deadline *deadline) {
    double margin_s = (deadline->job_end - deadline->started) / 10;
    return fmin(deadline->time_limit,
                deadline->job_end - fmin(fmax(margin_s, MIN_MARGIN_S), MAX_MARGIN_S));
}

bool deadline_is_job_end(const struct deadline *deadline) {
    return deadline_time(deadline) < deadline->time_limit;
}

const char *deadline_name(const struct deadline *deadline) {
    return deadline_is_job_end(deadline) ? "the job's time limit" : own_limit_name;
}

bool deadline_follow_job(struct deadline *deadline, double max_age_s) {
    if (clock_now() - deadline->asked < max_age_s || !getenv("SLURM_JOB_ID") ||
        !getenv("SLURM_CLUSTER_NAME"))
        return false;
    struct error error = {0};
    double left_s;
    bool answered = slurm_job_seconds_left(&left_s, &error);
    deadline->asked = clock_now();
    if (!answered && !deadline->warned)
        log_warning("%s; the run may miss the job's end, unless you give --time-limit",
                    error.message);
    deadline->warned |= !answered;
    bool moved = answered && fabs(deadline->asked + left_s - deadline->job_end) > MIN_CHANGE_S;
    if (moved)
        deadline->job_end = deadline->asked + left_s;
    return moved;
}

double deadline_after_warning(struct deadline *deadline) {
    deadline_follow_job(deadline, 0);
    double now = clock_now();
    if (deadline->job_end - now > MAX_WARNING_S)
        return now + GRACE_S;
    log_info("The job ends soon: the running points may finish, and no more are started");
    return deadline_time(deadline);
}

/* A job of scrontab keeps its id from one night to the next. Such a run was its night's last. */
static bool ended_its_job(const struct run *run) {
    if (run->outcome == RUN_STOPPED)
        return text_ends_with(run->message, own_limit_name);
    return run->outcome != RUN_RUNNING && run->outcome != RUN_KILLED;
}

void deadline_count_earlier_runs(struct deadline *deadline, const struct results *results,
                                 const struct run *run) {
    double used_s = 0;
    for (size_t i = 0; *run->slurm_job && i < results->runs.count; i++) {
        const struct run *earlier = results->runs.at[i];
        if (earlier == run || !text_equal(earlier->slurm_job, run->slurm_job))
            continue;
        used_s += fmax(run_end(results, earlier) - earlier->started, 0);
        if (ended_its_job(earlier))
            used_s = 0;
    }
    deadline->time_limit -= used_s;
    char *used = text_duration(used_s);
    if (used_s > 0 && isfinite(deadline->time_limit))
        log_info("This job's earlier runs have used %s of --time-limit", used);
    free(used);
}
