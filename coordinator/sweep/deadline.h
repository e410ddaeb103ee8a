/* When a run must stop: at --time-limit, or shortly before its Slurm job ends. A job's end moves
 * when its limit is changed or it is suspended, so Slurm is asked again from time to time. All
 * times are on the monotonic clock, and INFINITY means never. */
#ifndef BATCHSWEEP_SWEEP_DEADLINE_H
#define BATCHSWEEP_SWEEP_DEADLINE_H

#include "coordinator/store/results.h"

struct deadline {
    double started, time_limit, job_end;
    double asked; /* when Slurm last was */
    bool warned;  /* that it does not answer */
};

struct deadline deadline_make(double time_limit);

/* Until when points may run. */
double deadline_time(const struct deadline *deadline);

/* Which of the two limits comes first. */
bool deadline_is_job_end(const struct deadline *deadline);
const char *deadline_name(const struct deadline *deadline);

/* Asks Slurm again if its last answer is older than `max_age_s`. True if the job's end moved. */
bool deadline_follow_job(struct deadline *deadline, double max_age_s);

/* Until when the running points may go on after a SIGUSR1 that comes now. */
double deadline_after_warning(struct deadline *deadline);

/* Takes the time of this job's earlier runs off the time limit. */
void deadline_count_earlier_runs(struct deadline *deadline, const struct results *results,
                                 const struct run *run);

#endif
