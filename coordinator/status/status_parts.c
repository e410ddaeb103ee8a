#include "coordinator/status/status_parts.h"

#include <math.h>

#include "common/util/log.h"

/* The sweep is in the first of these states that any part is in. */
static const char *const states[] = {"running", "suspended",   "queued",  "failed", "killed",
                                     "stopped", "not_started", "finding", "done"};

static const char *state_of(const struct run *run, const struct slurm_job *job) {
    if (run && run_is_done(run))
        return run_outcome_names[run->outcome];
    if (job->phase == SLURM_SUSPENDED)
        return "suspended";
    if (job->phase == SLURM_RUNNING || (run && run->outcome == RUN_RUNNING))
        return "running";
    if (job->phase == SLURM_QUEUED)
        return "queued";
    return run ? run_outcome_names[run->outcome] : "not_started";
}

static void add_set(const struct results *results, const struct part_set *set, double now,
                    struct sweep_status *status) {
    struct slurm_job *jobs = memory_new(set->count, sizeof *jobs);
    struct error error = {0};
    if (set->job && !slurm_job_find_tasks(set->job->name, jobs, set->count, &error))
        log_warning("%s", error.message);
    for (size_t i = 0; i < set->count; i++) {
        struct run *run = set->runs[i];
        /* Slurm knows of an end sooner than the lease's heartbeat shows it. */
        if (run && run->outcome == RUN_RUNNING && *jobs[i].state && jobs[i].phase <= SLURM_QUEUED)
            run->outcome = RUN_KILLED;
        struct status_part part = {
            set, i, run, jobs[i], state_of(run, &jobs[i]), {NAN, NAN, NAN, NAN}};
        if (run)
            part.times = status_add_run(results, run, now, status);
        vec_push(&status->parts, part);
    }
    free(jobs);
}

/* Unlike fmax, it is unknown if either is. */
static double later(double a, double b) {
    return a > b || isnan(a) ? a : b;
}

/* A part that ended early, or never began, no longer matters once others have done its work. */
static bool has_work_left(const struct status_part *part, const struct sweep_status *status) {
    if (part->run && run_is_done(part->run))
        return false;
    return part->job.phase || text_equal(part->state, "running") || status->missing->count;
}

void status_parts_add(const struct results *results, const struct latest_parts *parts, double now,
                      struct sweep_status *status) {
    if (!parts->count)
        return;
    status->workers.count = 0;
    for (size_t i = 0; i < parts->count; i++)
        add_set(results, &parts->at[i], now, status);
    struct status_times *all = &status->times;
    *all = (struct status_times){NAN, 0, 0, -INFINITY};
    size_t first = COUNT_OF(states) - 1;
    for (size_t i = 0; i < status->parts.count; i++) {
        const struct status_part *part = &status->parts.at[i];
        all->elapsed_s = fmax(all->elapsed_s, part->times.elapsed_s);
        bool open = has_work_left(part, status);
        for (size_t j = 0; j < first && (open || text_equal(part->state, "finding")); j++)
            first = text_equal(states[j], part->state) ? j : first;
        if (!open)
            continue;
        all->points_left += part->times.points_left;
        all->seconds_left = later(all->seconds_left, part->times.seconds_left);
        all->expected_end = later(all->expected_end, part->times.expected_end);
    }
    const char *state = states[first];
    bool ended_well = text_equal(state, "done") || text_equal(state, "finding");
    bool lacks = text_equal(state, "not_started") || (ended_well && status->missing->count);
    status->state_of_parts = lacks ? "stopped" : state;
}
