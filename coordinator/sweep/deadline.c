#include "coordinator/sweep/deadline.h"

#include <math.h>
#include <stdlib.h>

#include "common/util/child.h"
#include "common/util/clock.h"
#include "common/util/log.h"

static const double SQUEUE_TIMEOUT_S = 20;

/* A tenth of the remaining time, within these limits, is kept for writing and requeueing. */
static const double MIN_MARGIN_S = 2, MAX_MARGIN_S = 60;

/* Slurm sets SLURM_JOB_END_TIME only from 23.02 on. */
static double ask_squeue(char *job) {
    char *argv[] = {"squeue", "--noheader", "--format=%L", "--jobs", job, NULL};
    struct text output = {0};
    struct error error = {0};
    double seconds = NAN;
    if (child_capture(argv, SQUEUE_TIMEOUT_S, &output, &error)) {
        output.data[strcspn(output.data, "\n")] = '\0';
        seconds = clock_parse_duration(output.data);
    } else {
        log_warning("cannot find out when the job ends (%s); set it with --time-limit",
                    error.message);
    }
    free(output.data);
    return seconds;
}

double deadline_slurm_seconds(void) {
    double end = environment_number("SLURM_JOB_END_TIME");
    char *job = getenv("SLURM_JOB_ID");
    double left_s = NAN;
    if (end > 0)
        left_s = end - clock_wall();
    else if (job && getenv("SLURM_CLUSTER_NAME"))
        left_s = ask_squeue(job);
    return isnan(left_s) ? INFINITY : left_s - fmin(fmax(left_s / 10, MIN_MARGIN_S), MAX_MARGIN_S);
}
