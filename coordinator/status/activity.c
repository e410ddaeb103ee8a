#include "coordinator/status/activity.h"

#include "common/util/file.h"
#include "common/util/log.h"
#include "coordinator/store/lease.h"

struct activity activity_find(const char *path) {
    struct activity activity = {.owner = lease_await_owner(path)};
    struct error error = {0};
    if (!slurm_job_find_recorded(path, &activity.job, &error))
        log_warning("%s", error.message);
    return activity;
}

bool activity_explain_no_results(const struct activity *activity, const char *path,
                                 struct error *error) {
    const struct slurm_job *job = &activity->job;
    if (file_exists(path))
        return false;
    if (activity_state(activity))
        *error = (struct error){0};
    else if (*job->id)
        error_append(error, "; if Slurm job %s has ended, its log says why it stored nothing",
                     job->id);
    return !error->status;
}

void activity_match_run(struct activity *activity, struct run *run) {
    if (!run)
        return;
    bool same_job = text_equal(activity->job.id, run->slurm_job);
    if (run_is_done(run)) {
        if (same_job) /* Slurm may still be clearing it away */
            activity->job.phase = SLURM_ENDED;
        return;
    }
    struct slurm_job own;
    struct error ignored = {0}; /* the results may have been copied from a cluster */
    /* A job with a script of the user's may go on to other work after the run has ended. */
    if (!activity->job.phase && !same_job && slurm_job_find(run->slurm_job, &own, &ignored) &&
        own.phase != SLURM_RUNNING)
        activity->job = own;
    bool lives = activity->owner || (activity->job.phase == SLURM_SUSPENDED &&
                                     text_equal(activity->job.id, run->slurm_job));
    if (run->outcome == RUN_RUNNING || run->outcome == RUN_KILLED)
        run->outcome = lives ? RUN_RUNNING : RUN_KILLED;
}

const char *activity_state(const struct activity *activity) {
    if (activity->job.phase == SLURM_SUSPENDED)
        return "suspended";
    if (activity->owner || activity->job.phase == SLURM_RUNNING)
        return "running";
    return activity->job.phase == SLURM_QUEUED ? "queued" : NULL;
}
